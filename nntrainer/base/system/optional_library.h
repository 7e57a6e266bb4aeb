#pragma once

#include <string_view>
#include "base/error.h"

namespace nntrainer {

// Importers and decoders are libraries of their own, so that an application carries only those that
// it uses. libnntrainer-NAME has one entry, `extern "C" const void* nntrainer_NAME()`, which gives
// a struct of its functions. The core reaches it in no other way.

/// Throws an error that names the library and its `job` if it is not there.
const void* optional_calls(std::string_view name, std::string_view job);

/// `Calls` is that struct, with the constants `kLibrary` and `kJob`. Any thread may call this.
template <typename Calls>
const Calls& optional_library() {
  static const void* const calls = optional_calls(Calls::kLibrary, Calls::kJob);
  return *static_cast<const Calls*>(calls);
}

/// Null if it is not there, for what a model can do without.
template <typename Calls>
const Calls* library_if_present() {
  static const Calls* const calls = []() -> const Calls* {
    try {
      return &optional_library<Calls>();
    } catch (const Error&) {
      return nullptr;
    }
  }();
  return calls;
}

}  // namespace nntrainer
