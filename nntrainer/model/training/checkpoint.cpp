#include "model/training/checkpoint.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <filesystem>
#include <set>
#include <utility>

#include "base/json.h"
#include "data/preprocessing/prepared.h"
#include "data/samples/class_names.h"
#include "data/samples/sections.h"
#include "model/weights/delta.h"
#include "model/weights/layer_keys.h"

namespace nntrainer {
namespace {

constexpr const char* kIdentityKey = "nntrainer.training.identity";
constexpr const char* kPositionKey = "nntrainer.training.position";
constexpr const char* kHistoryName = "@history";
constexpr const char* kStartName = "@start";
constexpr const char* kKeepBest = "[model] keep_best";
constexpr int64_t kStatsWidth = 5;

/// The keys that only say where files are, how long to run or how to use the machine.
bool may_change(const Section& section, const std::string& key) {
  static const std::set<std::string> kDeciding = {
      "loss",          "clip_grad_by_norm", "input_layers", "label_layers",
      "class_weights", "label_smoothing",   "huber_delta"};
  if (section.is("model")) return !kDeciding.contains(key);
  // The samples and their preprocessing are compared by their content.
  return section.is("train_set") || section.is("valid_set") || section.is("test_set");
}

/// So that respelling a value, or moving the model's folder, is no difference.
std::string normal_value(const Entry& entry) {
  if (entry.key == "backbone" || entry.key == "model_path")
    return std::filesystem::path(entry.value).filename();
  return normal_spelling(entry.value);
}

/// A row for each: the epoch, `classifies`, then the bits of three doubles, with NaN for an absent
/// one. It is a tensor because a header has a size limit and a run has none.
TensorSource pack(const char* name, std::span<const EpochStats> all) {
  const Tensor rows = Tensor::zeros({static_cast<int64_t>(all.size()), kStatsWidth}, DType::kI64);
  int64_t* next = rows.data<int64_t>();
  for (const EpochStats& stats : all) {
    *next++ = stats.epoch;
    *next++ = stats.classifies ? 1 : 0;
    for (const double number :
         {stats.loss, stats.valid_loss.value_or(NAN), stats.valid_accuracy.value_or(NAN)})
      *next++ = std::bit_cast<int64_t>(number);
  }
  return TensorSource::of(name, rows);
}

std::vector<EpochStats> unpack(const SafetensorsFile& file, const char* name) {
  const auto found = file.tensors().find(name);
  if (found == file.tensors().end()) return {};
  const Shape& shape = found->second.shape;
  if (shape.rank() != 2 || !found->second.fills(DType::kI64, {shape[0], kStatsWidth}))
    throw invalid("the checkpoint is damaged at ", name);
  const Tensor rows = Tensor::uninitialized(shape, DType::kI64);
  found->second.read_into(rows);
  std::vector<EpochStats> all;
  const auto present = [](int64_t bits) {
    const auto number = std::bit_cast<double>(bits);
    return std::isnan(number) ? std::nullopt : std::optional(number);
  };
  for (int64_t k = 0; k < shape[0]; ++k) {
    const int64_t* row = rows.data<int64_t>() + k * kStatsWidth;
    all.push_back(
        {row[0], std::bit_cast<double>(row[2]), present(row[3]), present(row[4]), row[1] != 0});
  }
  return all;
}

}  // namespace

RunIdentity run_identity(const Model& model, int64_t batch_size, bool keep_best) {
  RunIdentity identity;
  std::string previous = "the top";
  for (const Section& section : model.description().sections) {
    const std::string name = cat("[", lower_case(section.name), "]");
    for (const Entry& entry : section.entries) {
      if (!may_change(section, entry.key))
        identity[cat(name, " ", entry.key)] = normal_value(entry);
    }
    if (!is_reserved_section(section.name))
      identity[name] = cat("after ", std::exchange(previous, name));
  }
  identity["[model] seed"] = cat(model.settings().integer("seed"));
  if (model.settings().has("precision") && model.settings().word("precision") != "float32")
    identity["[model] precision"] = model.settings().word("precision");
  identity["[train_set] shuffle"] =
      data_section(model.description(), "train_set").flag("shuffle") ? "true" : "false";
  identity["[model] batch_size"] = cat(batch_size);
  identity[kKeepBest] = keep_best ? "true" : "false";
  return identity;
}

void add_samples(RunIdentity& identity, Dataset& train, Dataset* valid) {
  identity["the training data"] = fingerprint(train);
  identity["the validation data"] = valid != nullptr ? fingerprint(*valid) : "absent";
}

bool holds_run(const SafetensorsFile& file) {
  return file.metadata().contains(kIdentityKey) && file.metadata().contains(kPositionKey);
}

void save_checkpoint(const std::string& path, Model& model, Metadata metadata,
                     const RunIdentity& identity, const RunState& state, const BestWeights* best) {
  JsonObject described;
  for (const auto& [key, value] : identity) described.add(key, value);
  metadata[kIdentityKey] = to_string(described);
  metadata[kPositionKey] = to_string(JsonObject()
                                         .add("samples", state.samples)
                                         .add("batches", state.batches)
                                         .add("loss_sum", state.loss_sum)
                                         .add("loss_weight", state.loss_weight)
                                         .add("trained", state.trained ? 1 : 0));
  SaveOptions options{.format = WeightFormat::kSafetensors, .epoch = state.epoch};
  if (best != nullptr) options.extra = best->stored();
  if (state.start) options.extra.push_back(pack(kStartName, {&*state.start, 1}));
  if (!state.history.empty()) options.extra.push_back(pack(kHistoryName, state.history));
  save_weights(model, path, metadata, options);
}

Checkpoint::Checkpoint(const std::string& path) : file_(InputFile(path)) {
  try {
    file_.verify();
    if (!holds_run(file_))
      throw invalid(
          "this holds weights but no run; start from it with --weights, and name another "
          "checkpoint");
    for (const auto& [key, value] : Json::parse(metadata().at(kIdentityKey)).members())
      identity_[key] = value.text();
  } catch (const Error& error) {
    throw error.at(path);
  }
}

bool Checkpoint::keeps_best() const {
  return identity_.contains(kKeepBest) && identity_.at(kKeepBest) == "true";
}

std::string Checkpoint::starts() const {
  return identity_.contains(kStartsKey) ? identity_.at(kStartsKey) : "";
}

std::string Checkpoint::starts_with(Model& model) const {
  const std::string hash = hash_without(model, {});
  if (starts().find(hash) != std::string::npos) return starts();
  // A run that saves over the weights that it started from can still be extended.
  if (has_weights_of(model, file_) || has_weights_of(model, file_, BestWeights::kPrefix))
    return cat(starts(), " ", hash);
  throw invalid("the checkpoint is from a run that started from other weights or another ",
                "backbone; give those again, or name another checkpoint")
      .at(file_.file().name());
}

void Checkpoint::require_same(const RunIdentity& identity) const {
  RunIdentity keys = identity;
  for (const auto& stored : identity_) {
    if (stored.first.starts_with('[')) keys.insert(stored);
  }
  keys.erase(kStartsKey);
  std::vector<std::string> differences;
  for (const auto& [key, value] : keys) {
    const std::string was = identity_.contains(key) ? identity_.at(key) : "absent";
    const std::string is = identity.contains(key) ? value : "absent";
    if (was != is) differences.push_back(cat(key, " was ", was, " and is now ", is));
  }
  if (differences.empty()) return;
  throw invalid("the checkpoint is from another model or other data: ", some_of(differences),
                "; undo that, or name another checkpoint (--weights can start from this one)")
      .at(file_.file().name());
}

RunState Checkpoint::read_state() const {
  const Json position = Json::parse(metadata().at(kPositionKey));
  RunState state{
      .samples = position["samples"].integer(),
      .batches = position["batches"].integer(),
      .loss_sum = position["loss_sum"].real(),
      .loss_weight = position[position.has("loss_weight") ? "loss_weight" : "batches"].integer(),
      .trained = position["trained"].integer() != 0,
      .history = unpack(file_, kHistoryName)};
  for (const EpochStats& start : unpack(file_, kStartName)) state.start = start;
  if (state.batches < (state.trained ? 1 : 0) || state.samples < state.batches ||
      state.samples > kMaxElements)
    throw invalid("the checkpoint's position is damaged");
  return state;
}

RunState Checkpoint::resume(Model& model, BestWeights* best) const {
  try {
    RunState state = read_state();
    if (best != nullptr) best->load(file_);
    const LoadedWeights loaded = load_weights(model, file_, {});
    if (!loaded.epoch) throw invalid("the checkpoint is damaged: it lacks the optimizer's state");
    state.epoch = *loaded.epoch;
    return state;
  } catch (const Error& error) {
    throw error.at(file_.file().name());
  }
}

}  // namespace nntrainer
