#include "base/error.h"
#include "base/system/optional_library.h"

// The static archive holds the libraries that were enabled, which the build lists in a macro.
#define NNTRAINER_DECLARE(library) extern "C" const void* nntrainer_##library();
NNTRAINER_FOR_EACH_LIBRARY(NNTRAINER_DECLARE)

namespace nntrainer {

const void* optional_calls(std::string_view name, std::string_view job) {
#define NNTRAINER_TRY(library) \
  if (name == #library) return nntrainer_##library();
  NNTRAINER_FOR_EACH_LIBRARY(NNTRAINER_TRY)
  throw Error(Code::kNotSupported, job, " are not part of this build; build with -D", name,
              "=enabled");
}

}  // namespace nntrainer
