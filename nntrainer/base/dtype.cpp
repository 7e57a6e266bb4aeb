#include "base/dtype.h"

#include <array>

namespace nntrainer {
namespace {

struct Traits {
  std::string_view name;
  int64_t bytes;
};

constexpr std::array<Traits, 12> kTraits = {{{"f32", 4},
                                             {"f16", 2},
                                             {"bf16", 2},
                                             {"i8", 1},
                                             {"i16", 2},
                                             {"i32", 4},
                                             {"i64", 8},
                                             {"u8", 1},
                                             {"u16", 2},
                                             {"u32", 4},
                                             {"u64", 8},
                                             {"bool", 1}}};

}  // namespace

int64_t size_of(DType dtype) { return kTraits[static_cast<size_t>(dtype)].bytes; }
std::string_view to_string(DType dtype) { return kTraits[static_cast<size_t>(dtype)].name; }

}  // namespace nntrainer
