#pragma once

#include <stdexcept>
#include <string>

#include "base/text.h"

namespace nntrainer {

enum class Code {
  kInvalidParameter,
  kNotSupported,
  kPermissionDenied,
  kIo,
  kOutOfMemory,
  kDiverged,
};

/// Bad input or a failed run. The text says where, what was found and what would work.
/// It is an `invalid_argument` because code written for NNTrainer catches that.
class Error : public std::invalid_argument {
 public:
  Error(Code code, TextParts parts);
  template <typename... Parts>
  [[gnu::always_inline]] explicit Error(Code code, const Parts&... parts)
      : Error(code, TextParts{parts...}) {}

  Error(const Error&) = default;
  Error& operator=(const Error&) = default;
  /// Not inline, so that the core alone has the type's identity. libc++ compares its address.
  ~Error() override;

  Code code() const { return code_; }

  /// This error with `place` in front, unless it already names its place.
  Error at(std::string_view place) const;

 private:
  Code code_;
  bool placed_ = false;
};

template <typename... Parts>
[[gnu::always_inline]] inline Error invalid(const Parts&... parts) {
  return Error(Code::kInvalidParameter, parts...);
}

/// Throws `std::logic_error`. For our own mistakes only, never for bad input.
void ensure(bool condition, const char* invariant);

}  // namespace nntrainer
