#include "compat/bin_layout.h"

#include <map>
#include <utility>

namespace nntrainer {

std::vector<PlacedBinTensor> bin_layout(const Network& network) {
  std::map<std::string_view, const Parameter*> parameters;
  for (const Parameter& parameter : network.parameters) parameters[parameter.name] = &parameter;

  struct Slot {
    const LayerTensors* user;  // null once a later user has taken the weights along
    bool shared;
  };
  std::vector<Slot> slots;
  std::map<std::string_view, size_t> places;  // in `slots`, by the owner of the weights
  for (const LayerTensors& user : network.layer_tensors) {
    const auto [place, is_first] = places.try_emplace(user.owner, slots.size());
    // NNTrainer stores shared weights at their last user, unless they are frozen.
    if (!is_first && user.trainable) slots[std::exchange(place->second, slots.size())].user = {};
    if (place->second == slots.size()) slots.emplace_back();
    slots[place->second] = {&user, !is_first};
  }

  std::vector<PlacedBinTensor> layout;
  for (const auto& [user, shared] : slots) {
    if (user == nullptr) continue;
    for (const BinTensor& tensor : user->tensors) {
      PlacedBinTensor& placed = layout.emplace_back(
          PlacedBinTensor{tensor, user->owner, nullptr, user->trainable, shared});
      if (tensor.disabled_bias > 0) continue;
      placed.parameter = cat(user->owner, ".", tensor.parameter);
      placed.stored = parameters.at(placed.parameter);
      placed.has_moments =
          placed.stored->trainable || (user->trainable && placed.stored->role != Role::kStatistic);
    }
  }
  return layout;
}

}  // namespace nntrainer
