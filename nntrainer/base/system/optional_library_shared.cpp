#include <dlfcn.h>

#include <filesystem>

#include "base/error.h"
#include "base/system/optional_library.h"

namespace nntrainer {
namespace {

std::string own_folder() noexcept {
  Dl_info info{};
  if (dladdr(reinterpret_cast<const void*>(&own_folder), &info) == 0) return {};
  std::error_code ignored;
  return std::filesystem::absolute(info.dli_fname, ignored).remove_filename();
}

// Only the core's own neighbours are of its build. Its path may be relative, so it is resolved
// before the process can change its folder.
const std::string kFolder = own_folder();

}  // namespace

const void* optional_calls(std::string_view name, std::string_view job) {
  const std::string file = cat("libnntrainer-", name, ".so");
  void* library = dlopen((kFolder + file).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, cat("nntrainer_", name).c_str()) : nullptr;
  if (entry == nullptr) {
    throw Error(Code::kNotSupported, job, " need ", file, " beside libnntrainer.so (", dlerror(),
                "); install it, or build with -D", name, "=enabled");
  }
  return reinterpret_cast<const void* (*)()>(entry)();
}

}  // namespace nntrainer
