#pragma once

#include <bit>
#include <stdexcept>
#include <string>

#include "base/error.h"

namespace nntrainer::capi {

/// A failure whose return code is none of those that `Error` maps to.
class Failure : public std::runtime_error {
 public:
  Failure(int return_code, const std::string& message)
      : std::runtime_error(message), status(return_code) {}

  int status;
};

/// Checks that the device allows the call, and turns what it throws into a return code and the
/// thread's last error.
int guard(void (*invoke)(const void* body), const void* body) noexcept;

template <typename Body>
int guard(const Body& body) noexcept {
  return guard([](const void* context) { (*static_cast<const Body*>(context))(); }, &body);
}

template <typename T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) throw invalid(name, " is null");
  return pointer;
}

/// A C caller may pass any number, which C++ must not load as the enumeration.
template <typename Enum>
int number_of(const Enum& value) {
  return std::bit_cast<int>(value);
}

}  // namespace nntrainer::capi
