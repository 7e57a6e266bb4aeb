#include "base/error.h"

namespace nntrainer {

Error::Error(Code code, TextParts parts) : std::invalid_argument(concatenate(parts)), code_(code) {}

Error::~Error() = default;

Error Error::at(std::string_view place) const {
  if (placed_ || place.empty()) return *this;
  Error placed(code_, place, ": ", what());
  placed.placed_ = true;
  return placed;
}

void ensure(bool condition, const char* invariant) {
  if (!condition) throw std::logic_error(cat("internal error, expected: ", invariant));
}

}  // namespace nntrainer
