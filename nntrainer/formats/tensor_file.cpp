#include "formats/tensor_file.h"

#include "base/error.h"
#include "formats/safetensors.h"

namespace nntrainer {

void save_tensors(const std::string& path, const TensorMap& tensors) {
  std::vector<TensorSource> named;
  named.reserve(tensors.size());
  for (const auto& [name, tensor] : tensors) {
    if (tensor.empty()) throw invalid("the tensor ", name, " is empty").at(path);
    if (name == "__metadata__") throw invalid("safetensors reserves the name ", name).at(path);
    named.push_back(TensorSource::of(name, tensor));
  }
  write_safetensors(path, std::move(named), {});
}

TensorMap load_tensors(const std::string& path) {
  const SafetensorsFile file{InputFile(path)};
  file.verify(SafetensorsFile::NonFinite::kAllow);
  TensorMap tensors;
  for (const auto& [name, source] : file.tensors()) {
    try {
      const std::optional<DType> dtype = exact_type(source.type);
      if (!dtype)
        throw invalid("the tensor ", name, " is of type ", to_string(source.type),
                      "; save it as F32");
      source.read_into(tensors[name] = Tensor::uninitialized(source.shape, *dtype));
    } catch (const Error& error) {
      throw error.at(path);
    }
  }
  return tensors;
}

}  // namespace nntrainer
