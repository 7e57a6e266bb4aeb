#include "model/head.h"

#include <algorithm>
#include <numeric>

namespace nntrainer {
namespace {

const LayerSummary& find_head(const Model& model) {
  const Network& network = model.network();
  const auto head =
      std::find_if(network.layers.rbegin(), network.layers.rend(), [](const LayerSummary& layer) {
        return layer.type == "fully_connected" || layer.type == "centroid_knn";
      });
  if (head == network.layers.rend() || network.own_outputs() != 1 ||
      head->outputs[0].dim(-1) != network.outputs[0].value.dim(-1)) {
    throw invalid(
        "only a model with one output, from a fully_connected or centroid_knn layer, can take "
        "another class")
        .at(model.description().file);
  }
  return *head;
}

/// Along the last axis.
void fill_with_row_means(const Tensor& grown, const Tensor& old) {
  const int64_t width = old.shape()[-1];
  const int64_t new_width = grown.shape()[-1];
  for (int64_t row = 0; row < old.count() / width; ++row) {
    const float* from = old.data() + row * width;
    const double mean = std::accumulate(from, from + width, 0.0) / static_cast<double>(width);
    std::fill_n(grown.data() + row * new_width, new_width, static_cast<float>(mean));
  }
}

}  // namespace

int64_t head_width(const Model& model) { return find_head(model).outputs[0].dim(-1).value(); }

Model with_wider_head(Model& model, int64_t width) {
  const LayerSummary& head = find_head(model);
  Description description = model.description();
  description.section(head.name).set(head.type == "fully_connected" ? "unit" : "num_class",
                                     cat(width));
  Model wider = model.resized(std::move(description));
  const std::vector<Parameter>& before = model.network().parameters;
  for (size_t k = 0; k < before.size(); ++k) {
    const Parameter& after = wider.network().parameters[k];
    if (after.shape == before[k].shape) continue;
    if (after.layer != head.name)
      throw invalid("[", after.layer, "] has weights for each output of [", head.name,
                    "], so that cannot grow");
    const Tensor& old = model.tensor(after.name);
    Tensor part = wider.tensor(after.name);
    if (after.role != Role::kStatistic) fill_with_row_means(part, old);
    for (int axis = 0; axis < old.shape().rank(); ++axis)
      part = part.slice(axis, 0, old.shape()[axis]);
    part.assign(old);
  }
  return wider;
}

}  // namespace nntrainer
