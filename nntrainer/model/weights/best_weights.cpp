#include "model/weights/best_weights.h"

#include "model/trained.h"

namespace nntrainer {

BestWeights::BestWeights(Model& model) : model_(model), parameters_(trained_parameters(model)) {}

std::vector<NamedTensor> BestWeights::changing() const {
  std::vector<NamedTensor> views;
  views.reserve(parameters_.size());
  for (const Parameter* parameter : parameters_)
    views.push_back(
        {cat(kPrefix, parameter->name), parameter->torch_view(model_.tensor(parameter->name))});
  return views;
}

void BestWeights::capture() {
  Spool fresh;
  for (const NamedTensor& view : changing())
    write_elements(view.tensor,
                   [&](const void* bytes, int64_t count) { fresh.append(bytes, count); });
  bytes_ = std::move(fresh);
}

void BestWeights::restore() const {
  for (const Parameter* parameter : parameters_) model_.tensor_to_fill(parameter->name);
  int64_t offset = 0;
  for (const NamedTensor& view : changing()) {
    read_elements(view.tensor, [&](void* bytes, int64_t count) {
      bytes_.read(offset, bytes, count);
      offset += count;
    });
  }
}

std::vector<NamedTensor> BestWeights::stored() const {
  std::vector<NamedTensor> views = changing();
  int64_t offset = 0;
  for (NamedTensor& view : views) {
    const auto count = static_cast<int64_t>(view.tensor.bytes());
    view.produce = [this, offset, count](const ByteSink& sink) {
      stream_spool(bytes_, offset, count, sink);
    };
    offset += count;
  }
  return views;
}

void BestWeights::load(const SafetensorsFile& checkpoint) {
  bytes_ = {};
  for (const NamedTensor& view : changing()) {
    const auto found = checkpoint.entries().find(view.name);
    if (found == checkpoint.entries().end() || found->second.shape != view.tensor.shape() ||
        found->second.format != NumberFormat::of(view.tensor.dtype())) {
      throw invalid("the checkpoint is damaged: it lacks ", view.name);
    }
    checkpoint.stream(found->second,
                      [&](const void* bytes, int64_t count) { bytes_.append(bytes, count); });
  }
}

}  // namespace nntrainer
