#include "backbone.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return nntrainer::test::run_as_backbone(data, size, "model.onnx");
}
