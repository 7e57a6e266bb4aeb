#include "base/random.h"

#include <cmath>
#include <numbers>

namespace nntrainer {

Random Random::fork(std::string_view name) const {
  Random result = fork(name.size());
  for (const char c : name) result = result.fork(static_cast<unsigned char>(c));
  return result;
}

float Random::normal(uint64_t counter) const {
  // Box-Muller on two halves of one draw. The first is in (0, 1], which keeps the log finite.
  const uint64_t draw = bits(counter);
  const float radial = static_cast<float>((draw >> 40) + 1) * 0x1p-24F;
  const float angular = static_cast<float>(draw & 0xffffff) * 0x1p-24F;
  return std::sqrt(-2 * std::log(radial)) * std::cos(2 * std::numbers::pi_v<float> * angular);
}

}  // namespace nntrainer
