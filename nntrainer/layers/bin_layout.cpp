#include "layers/bin_layout.h"

#include <algorithm>

namespace nntrainer {

void BinLayout::add(const Assembly& assembly, bool trainable) {
  const Assembly::Layer& layer = assembly.layer;
  std::vector<BinTensor> tensors = layer.bin_layout.value_or(layer.declared);
  const auto [place, is_first_user] = places_.try_emplace(layer.owner, layers_.size());
  for (BinTensor& tensor : tensors) {
    tensor.layer = layer.owner;
    tensor.shared = !is_first_user;
    tensor.has_moments = trainable;
    if (tensor.disabled_bias > 0) continue;
    tensor.parameter = cat(layer.owner, ".", tensor.parameter);
    const Parameter& parameter =
        assembly.network.parameters[assembly.parameters.at(tensor.parameter).index];
    tensor.has_moments = parameter.trainable || (trainable && parameter.role != Role::kStatistic);
  }
  if (is_first_user) {
    layers_.push_back(std::move(tensors));
    return;
  }
  std::vector<BinTensor>& earlier = layers_[place->second];
  if (!std::equal(tensors.begin(), tensors.end(), earlier.begin(), earlier.end(),
                  [](const auto& a, const auto& b) { return a.parameter == b.parameter; })) {
    throw invalid("shared_from: the users of ", layer.owner,
                  " differ in the tensors that they have; give them the same keys");
  }
  // NNTrainer stores shared weights at their last user, unless they are frozen.
  if (trainable) {
    earlier.clear();
    place->second = layers_.size();
    layers_.emplace_back();
  }
  layers_[place->second] = std::move(tensors);
}

std::vector<BinTensor> BinLayout::finish() {
  std::vector<BinTensor> layout;
  for (std::vector<BinTensor>& tensors : layers_) {
    for (BinTensor& tensor : tensors) layout.push_back(std::move(tensor));
  }
  return layout;
}

}  // namespace nntrainer
