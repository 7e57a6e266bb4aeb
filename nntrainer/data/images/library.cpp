#include "data/images/image_folder.h"
#include "data/preprocessing/readers.h"

extern "C" const void* nntrainer_images() {
  static constexpr nntrainer::ImageReader kCalls{nntrainer::open_images};
  return &kCalls;
}
