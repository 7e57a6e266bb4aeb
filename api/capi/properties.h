#pragma once

#include <common.h>

#include <cstdarg>
#include <optional>

namespace nntrainer::capi {

/// The `...` of a call.
struct Arguments {
  ml::train::Properties properties{};
  /// From the two arguments "user_data", pointer.
  std::optional<void*> user_data{};

  static Arguments read(va_list list);
  /// A null `text` is an empty list.
  static Arguments single(const char* text);

  /// Throws if there is `user_data`, which only a dataset takes.
  const ml::train::Properties& plain() const;
};

}  // namespace nntrainer::capi

/// Defines `function(handle, ...)` and its twin `function_with_single_param(handle, text)`, which
/// Tizen's C# binding imports, as guarded calls of `body(handle, arguments)`.
#define NNTRAINER_WITH_PROPERTIES(function, body)                                       \
  int function(void* handle, ...) {                                                     \
    va_list list;                                                                       \
    va_start(list, handle);                                                             \
    const int status = guard([&] { body(handle, Arguments::read(list)); });             \
    va_end(list);                                                                       \
    return status;                                                                      \
  }                                                                                     \
  extern "C" int function##_with_single_param(void* handle, const char* single_param) { \
    return guard([&] { body(handle, Arguments::single(single_param)); });               \
  }
