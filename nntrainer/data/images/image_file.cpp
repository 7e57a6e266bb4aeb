#include "data/images/image_file.h"

#include <algorithm>

#include "base/system/file.h"

namespace nntrainer {

std::unique_ptr<ImageFile> open_image(const std::string& path, int64_t enough) {
  const InputFile file(path);
  const std::string lead = file.text(0, std::min<int64_t>(4, file.size()));
  if (lead.starts_with("\x89PNG")) return open_png(file);
  if (lead.starts_with("\xff\xd8")) return open_jpeg(file, enough);
  throw invalid("this is not a PNG or JPEG image");
}

void require_image_size(int64_t height, int64_t width) {
  if (height * width > kMaxImagePixels) {
    throw invalid("the image has ", width, " by ", height, " pixels, past the limit of ",
                  kMaxImagePixels);
  }
}

}  // namespace nntrainer
