#pragma once

#include <string_view>

#include "base/error.h"
#include "data/preprocessing/image.h"

namespace nntrainer {

inline constexpr int64_t kMaxImagePixels = int64_t{1} << 26;
inline constexpr int64_t kMaxImageFileBytes = 256 << 20;

/// Grey or RGB, upright, and on white where it was transparent.
struct DecodedImage {
  std::vector<uint8_t> pixels;
  ImageLayout layout;
};

/// PNG or JPEG. A large JPEG comes out smaller, but with at least `enough` pixels each way.
DecodedImage decode_image(std::string_view bytes, int64_t enough);

}  // namespace nntrainer
