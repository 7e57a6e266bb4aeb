#include "formats/stored_type.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace nntrainer {
namespace {

struct Row {
  std::string_view name;
  int bits;
};

constexpr auto kRows = std::to_array<Row>({
    {"F32", 32},    {"F16", 16},        {"BF16", 16},   {"I8", 8},      {"I16", 16},
    {"I32", 32},    {"I64", 64},        {"U8", 8},      {"U16", 16},    {"U32", 32},
    {"U64", 64},    {"BOOL", 8},        {"F64", 64},    {"I4", 4},      {"U4", 4},
    {"F4", 4},      {"F6_E2M3", 6},     {"F6_E3M2", 6}, {"F8_E4M3", 8}, {"F8_E4M3FNUZ", 8},
    {"F8_E5M2", 8}, {"F8_E5M2FNUZ", 8}, {"F8_E8M0", 8}, {"C64", 64},    {"C128", 128},
    {"STRING", 0},  {"unknown", 0},
});
static_assert(kRows.size() == static_cast<size_t>(StoredType::kUnknown) + 1);
static_assert(stored_type(DType::kBool) == StoredType::kBool);

}  // namespace

std::string_view to_string(StoredType type) { return kRows[static_cast<size_t>(type)].name; }

StoredType stored_type_named(std::string_view name) {
  return static_cast<StoredType>(
      std::ranges::find(kRows.begin(), kRows.end() - 1, name, &Row::name) - kRows.begin());
}

int bits_of(StoredType type) { return kRows[static_cast<size_t>(type)].bits; }

std::optional<DType> exact_type(StoredType type) {
  return type <= StoredType::kBool ? std::optional(static_cast<DType>(type)) : std::nullopt;
}

std::optional<NumberFormat> number_format(StoredType type) {
  if (type == StoredType::kF64) return NumberFormat{NumberFormat::Family::kFloat, 8};
  if (const std::optional<DType> dtype = exact_type(type)) return NumberFormat::of(*dtype);
  return std::nullopt;
}

DType computed_type(StoredType type) {
  if (type == StoredType::kF64) return DType::kF32;
  if (const std::optional<DType> dtype = exact_type(type))
    return is_float(*dtype) ? DType::kF32 : *dtype;
  throw Error(Code::kNotSupported, "the data type ", to_string(type),
              " is not supported here; use floats of 16 bits or more, integers or booleans");
}

}  // namespace nntrainer
