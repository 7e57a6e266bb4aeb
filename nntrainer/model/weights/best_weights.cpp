#include "model/weights/best_weights.h"

#include "model/trained.h"

namespace nntrainer {

BestWeights::BestWeights(Model& model) : model_(model), parameters_(trained_parameters(model)) {}

void BestWeights::capture() {
  Spool fresh;
  for (const Parameter* parameter : parameters_) {
    write_elements(parameter->torch_view(model_.tensor(parameter->name)),
                   [&](const void* bytes, int64_t count) { fresh.append(bytes, count); });
  }
  bytes_ = std::move(fresh);
}

void BestWeights::restore() const {
  const std::vector<TensorSource> copies = stored();
  for (size_t k = 0; k < copies.size(); ++k)
    copies[k].read_into(parameters_[k]->torch_view(model_.tensor_to_fill(parameters_[k]->name)));
}

std::vector<TensorSource> BestWeights::stored() const {
  std::vector<TensorSource> copies;
  int64_t offset = 0;
  for (const Parameter* parameter : parameters_) {
    TensorSource& copy = copies.emplace_back(TensorSource{cat(kPrefix, parameter->name),
                                                          stored_type(parameter->dtype),
                                                          parameter->torch_shape(),
                                                          {}});
    const int64_t count = copy.byte_count();
    copy.bytes = [this, offset, count](const ByteSink& sink) {
      stream_spool(bytes_, offset, count, sink);
    };
    offset += count;
  }
  return copies;
}

void BestWeights::load(const SafetensorsFile& checkpoint) {
  bytes_ = {};
  for (const TensorSource& wanted : stored()) {
    const auto found = checkpoint.tensors().find(wanted.name);
    if (found == checkpoint.tensors().end() || found->second.shape != wanted.shape ||
        found->second.type != wanted.type) {
      throw invalid("the checkpoint is damaged: it lacks ", wanted.name);
    }
    found->second.stream([&](const void* bytes, int64_t count) { bytes_.append(bytes, count); });
  }
}

}  // namespace nntrainer
