#include "data/arrays/array_file.h"
#include "data/preprocessing/readers.h"

extern "C" const void* nntrainer_arrays() {
  static constexpr nntrainer::ArrayReaders kCalls{nntrainer::open_npy, nntrainer::open_idx};
  return &kCalls;
}
