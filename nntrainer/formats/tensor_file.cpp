#include "formats/tensor_file.h"

#include "base/error.h"
#include "formats/safetensors.h"

namespace nntrainer {
namespace {

DType stored_dtype(const std::string& name, const SafetensorsFile::Entry& entry) {
  for (int number = 0; number <= static_cast<int>(DType::kBool); ++number) {
    const auto dtype = static_cast<DType>(number);
    if (NumberFormat::of(dtype) == entry.format) return dtype;
  }
  throw invalid("the tensor ", name, " is of type ", entry.dtype, "; save it as F32");
}

}  // namespace

void save_tensors(const std::string& path, const TensorMap& tensors) {
  std::vector<NamedTensor> named;
  named.reserve(tensors.size());
  for (const auto& [name, tensor] : tensors) {
    if (tensor.empty()) throw invalid("the tensor ", name, " is empty").at(path);
    if (name == "__metadata__") throw invalid("safetensors reserves the name ", name).at(path);
    named.push_back({name, tensor});
  }
  write_safetensors(path, std::move(named), {});
}

TensorMap load_tensors(const std::string& path) {
  const SafetensorsFile file{InputFile(path)};
  file.verify(SafetensorsFile::NonFinite::kAllow);
  TensorMap tensors;
  for (const auto& [name, entry] : file.entries()) {
    try {
      tensors[name] = Tensor::uninitialized(entry.shape, stored_dtype(name, entry));
    } catch (const Error& error) {
      throw error.at(path);
    }
    file.read(entry, tensors[name]);
  }
  return tensors;
}

}  // namespace nntrainer
