#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cinttypes>
#include <cstdio>

namespace nntrainer {

struct Hash::State {
  XXH3_state_t xxh;
};

Hash::Hash() : state_(std::make_unique<State>()) { XXH3_64bits_reset(&state_->xxh); }
Hash::~Hash() = default;

void Hash::add(const void* bytes, int64_t count) { XXH3_64bits_update(&state_->xxh, bytes, count); }

void Hash::add_field(std::string_view text) {
  add(text.data(), static_cast<int64_t>(text.size()));
  add("", 1);
}

std::string Hash::digest() const {
  std::array<char, 17> digits{};
  std::snprintf(digits.data(), digits.size(), "%016" PRIx64, XXH3_64bits_digest(&state_->xxh));
  return digits.data();
}

}  // namespace nntrainer
