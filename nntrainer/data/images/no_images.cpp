#include "data/images/image_file.h"

namespace nntrainer {

DecodedImage decode_image(std::string_view /*bytes*/, int64_t /*enough*/) {
  throw Error(Code::kNotSupported,
              "this build reads no images; use .npy, or build with -Dimages=enabled");
}

}  // namespace nntrainer
