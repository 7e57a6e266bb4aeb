#include "data/preprocessing/preprocessing.h"
#include "formats/safetensors.h"
#include "fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace nntrainer;
  return test::accept_or_refuse([&] {
    const SafetensorsFile file(test::file_of(data, size));
    for (const auto& [name, entry] : file.tensors()) {
      if (entry.fills(DType::kF32, entry.shape))
        entry.read_into(Tensor::uninitialized(entry.shape));
    }
    const auto preprocessing = file.metadata().find("nntrainer.preprocessing");
    if (preprocessing != file.metadata().end()) Preprocessing::from_json(preprocessing->second);
    file.verify();
  });
}
