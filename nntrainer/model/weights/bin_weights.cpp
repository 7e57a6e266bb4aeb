#include "model/weights/bin_weights.h"

#include <algorithm>
#include <limits>

#include "base/system/log.h"
#include "compat/bin.h"
#include "optimizers/optimizer.h"

namespace nntrainer {
namespace {

constexpr size_t kAdamSlots = 2;

/// The tensors that the optimizer keeps for each one that trains.
size_t slot_count(const Model& model) {
  if (model.optimizer() == nullptr) return 0;
  // Velocities and anchors must not pass for Adam's two moments.
  return model.optimizer()->is_proximal() ? kAdamSlots + 1
                                          : model.optimizer()->slot_names({}).size();
}

BinStorage storage_in(Model& model, const Tensor& (Model::*get)(const std::string&)) {
  return [&model, get](const Parameter& parameter, BinPart part) -> Tensor {
    if (part == BinPart::kWeight) return (model.*get)(parameter.name);
    if (!parameter.trainable) return {};
    return (model.*
            get)(model.optimizer()->slot_names(parameter)[part == BinPart::kFirstMoment ? 0 : 1]);
  };
}

uint32_t counter(int64_t count) {
  if (count < 0 || count > std::numeric_limits<uint32_t>::max())
    throw invalid("a .bin file cannot count to ", count, "; use .safetensors");
  return static_cast<uint32_t>(count);
}

}  // namespace

void check_bin_supported(const Model& model) { require_bin_support(model.network()); }

bool bin_holds_optimizer(const Model& model) {
  return slot_count(model) == 0 || slot_count(model) == kAdamSlots;
}

std::optional<int64_t> load_bin(Model& model, const InputFile& file) {
  const BinTrailer trailer = check_bin(model.network(), file);
  const bool moments = trailer.moments && slot_count(model) == kAdamSlots;
  // So that a budget is refused before a weight changes.
  const std::vector<Parameter>& parameters = model.network().parameters;
  const auto trains = std::ranges::find(parameters, true, &Parameter::trainable);
  if (moments && trains != parameters.end())
    model.tensor(model.optimizer()->slot_names(*trains).front());
  read_bin(model.network(), file, moments, storage_in(model, &Model::tensor_to_fill));
  if (!trailer.counters || model.optimizer() == nullptr) return std::nullopt;
  if (moments || (slot_count(model) == 0 && !trailer.moments)) {
    model.set_step(trailer.counters->iteration);
    return trailer.counters->epoch;
  }
  const Properties& settings = model.settings();
  if (trailer.counters->iteration > 0 && settings.has("continue_train") &&
      settings.flag("continue_train")) {
    log_warning(file.name(),
                " lacks this optimizer's state, so training goes on from its weights "
                "but from epoch 1; a checkpoint resumes exactly");
  }
  return std::nullopt;
}

void save_bin(Model& model, const std::string& path, std::optional<int64_t> epoch) {
  try {
    BinTrailer trailer;
    if (epoch)
      trailer = {slot_count(model) == kAdamSlots,
                 BinCounters{counter(*epoch), counter(model.step())}};
    OutputFile file(path);
    write_bin(model.network(), file, trailer, storage_in(model, &Model::tensor));
    file.commit();
  } catch (const Error& error) {
    throw error.at(path);
  }
}

}  // namespace nntrainer
