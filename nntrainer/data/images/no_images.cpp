#include "data/images/image_file.h"

namespace nntrainer {

std::unique_ptr<ImageFile> open_image(const std::string& /*path*/, int64_t /*enough*/) {
  throw Error(Code::kNotSupported,
              "this build reads no images; use .npy, or build with -Dimages=enabled");
}

}  // namespace nntrainer
