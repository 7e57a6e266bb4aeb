#include "model/weights/weights.h"

#include <algorithm>
#include <set>

#include "base/hash.h"
#include "base/keys/properties.h"
#include "data/samples/class_names.h"
#include "model/weights/bin_weights.h"
#include "model/weights/delta.h"
#include "model/weights/tensor_view.h"
#include "optimizers/optimizer.h"

namespace nntrainer {
namespace {

// No layer's name starts with this mark, so it sets the training state apart from the weights.
constexpr char kStateMark = '@';
constexpr std::string_view kSlotPrefix = "@optimizer.";
constexpr const char* kEpochKey = "nntrainer.training.epoch";
constexpr const char* kStepKey = "nntrainer.training.step";

/// A tensor of the model, and its name in a file.
struct Stored {
  std::string name;
  std::string state;
  const Parameter* parameter;
};

/// A language model's own weights never change, so its files leave them out and are deltas.
std::vector<Stored> parameters_of(const Model& model) {
  std::vector<Stored> all;
  for (const Parameter& parameter : model.network().parameters) {
    if (parameter.trainable || !model.network().language)
      all.push_back({parameter.name, parameter.name, &parameter});
  }
  return all;
}

std::vector<Stored> slots_of(const Model& model) {
  std::vector<Stored> all;
  for (const Parameter& parameter : model.network().parameters) {
    if (model.optimizer() == nullptr || !parameter.trainable) continue;
    for (const std::string& slot : model.optimizer()->slot_names(parameter))
      all.push_back({cat(kSlotPrefix, slot), slot, &parameter});
  }
  return all;
}

TensorSource view_of(Model& model, const Stored& stored) {
  TensorSource view =
      tensor_view(model, stored.state, *stored.parameter, stored.parameter->torch_axes);
  view.name = stored.name;
  return view;
}

bool has_same_bytes(const TensorSource& a, const TensorSource& b) {
  const auto digest = [](const TensorSource& source) {
    Hash hash;
    source.stream([&](const void* bytes, int64_t count) { hash.add(bytes, count); });
    return hash.digest();
  };
  return a.type == b.type && digest(a) == digest(b);
}

std::vector<TensorSource> views_of(Model& model, const std::vector<Stored>& tensors) {
  std::vector<TensorSource> views;
  views.reserve(tensors.size());
  for (const Stored& stored : tensors) views.push_back(view_of(model, stored));
  return views;
}

/// How a file's tensors stand to some of the model's.
struct Comparison {
  std::vector<Stored> matching;
  std::vector<std::string> missing;
  std::vector<std::string> misshapen;  // with both shapes
  std::vector<std::string> unmatched;  // the names of both those kinds

  Comparison(const SafetensorsFile& file, const std::vector<Stored>& tensors) {
    for (const Stored& stored : tensors) {
      const auto found = file.tensors().find(stored.name);
      if (found != file.tensors().end() &&
          found->second.fills(stored.parameter->dtype, stored.parameter->torch_shape())) {
        matching.push_back(stored);
        continue;
      }
      unmatched.push_back(stored.name);
      if (found == file.tensors().end()) {
        missing.push_back(stored.name);
      } else {
        misshapen.push_back(cat(stored.name, " is ", lower_case(to_string(found->second.type)), " ",
                                found->second.shape, " in place of ", stored.parameter->dtype, " ",
                                stored.parameter->torch_shape()));
      }
    }
  }
};

std::vector<std::string> extra_names(const SafetensorsFile& file, const Model& model) {
  std::set<std::string_view> known;
  for (const Stored& stored : parameters_of(model)) known.insert(stored.parameter->name);
  std::vector<std::string> extra;
  for (const auto& [name, entry] : file.tensors()) {
    if (!known.contains(name) && !name.starts_with(kStateMark) &&
        !name.ends_with("num_batches_tracked"))
      extra.push_back(name);
  }
  return extra;
}

void require_match(const Comparison& comparison, const std::vector<std::string>& extra,
                   bool partial) {
  if (partial ? !comparison.matching.empty() : comparison.unmatched.empty() && extra.empty())
    return;
  std::vector<std::string> faults;
  if (!comparison.misshapen.empty()) faults.push_back(some_of(comparison.misshapen));
  if (!comparison.missing.empty()) faults.push_back(cat("it lacks ", some_of(comparison.missing)));
  if (!extra.empty()) faults.push_back(cat("the model has no ", some_of(extra)));
  throw invalid("these are not this model's weights: ", join(faults, "; "),
                comparison.matching.empty()
                    ? ""
                    : "; to load those that match, use --partial or partial_weights");
}

int64_t stored_count(const Metadata& metadata, const std::string& key) {
  const int64_t count = metadata.contains(key) ? parse_integer(metadata.at(key)) : -1;
  if (count < 0 || count > kMaxElements) throw invalid("the metadata ", key, " is damaged");
  return count;
}

void fill(Model& model, const SafetensorsFile& file, std::vector<Stored> tensors) {
  // A whole model's file repeats its backbone, which can then stay where it is.
  std::erase_if(tensors, [&](const Stored& stored) {
    return model.on_file(stored.state) &&
           has_same_bytes(view_of(model, stored), file.tensors().at(stored.name));
  });
  std::vector<std::string> names;
  names.reserve(tensors.size());
  for (const Stored& stored : tensors) names.push_back(stored.state);
  model.keep_in_memory(std::move(names));

  bool began = false;
  try {
    for (const Stored& stored : tensors) {
      const Tensor view = stored.parameter->torch_view(model.tensor_to_fill(stored.state));
      began = true;
      file.tensors().at(stored.name).read_into(view);
    }
  } catch (...) {
    if (!began) throw;
    model.reset_optimizer();
    for (const Stored& stored : tensors) model.spoil(stored.parameter->name);
    throw;
  }
}

LoadedWeights load_checked(Model& model, const SafetensorsFile& file, const LoadOptions& options) {
  std::vector<Stored> wanted = parameters_of(model);
  if (is_delta(file))
    std::erase_if(wanted,
                  [&](const Stored& stored) { return !file.tensors().contains(stored.name); });
  const Comparison weights(file, wanted);
  require_match(weights, extra_names(file, model), options.partial);
  file.verify();
  if (is_delta(file)) require_base(model, file);
  LoadedWeights loaded{.skipped = weights.unmatched, .is_delta = is_delta(file)};
  for (const SafetensorsFile& shard : file.shards()) loaded.shards.push_back(shard.file().name());
  const Comparison slots(file, slots_of(model));
  int64_t step = 0;
  if (options.training_state && file.metadata().contains(kEpochKey) && loaded.skipped.empty() &&
      slots.unmatched.empty()) {
    loaded.epoch = stored_count(file.metadata(), kEpochKey);
    step = stored_count(file.metadata(), kStepKey);
  }
  // The slots go first, so that a budget without room for them is refused before a weight changes.
  std::vector<Stored> tensors = loaded.epoch ? slots.matching : std::vector<Stored>();
  tensors.insert(tensors.end(), weights.matching.begin(), weights.matching.end());
  fill(model, file, std::move(tensors));
  if (loaded.epoch) model.set_step(step);
  return loaded;
}

}  // namespace

WeightFormat weight_format(const std::string& path) {
  const std::string extension = extension_of(path);
  if (extension == ".safetensors") return WeightFormat::kSafetensors;
  if (extension == ".bin") return WeightFormat::kBin;
  throw invalid("weights are written as .safetensors or .bin; use one of those").at(path);
}

WeightFormat save_path_format(const std::string& path) {
  return extension_of(path) == ".safetensors" ? WeightFormat::kSafetensors : WeightFormat::kBin;
}

void save_weights(Model& model, const std::string& path, const Metadata& metadata,
                  const SaveOptions& options) {
  if ((options.format ? *options.format : weight_format(path)) == WeightFormat::kBin)
    return save_bin(model, path, options.epoch);
  std::vector<TensorSource> tensors = parameter_views(model);
  Metadata stored = metadata;
  if (model.network().language) tie_to_base(model, tensors, stored, path);
  tensors.insert(tensors.end(), options.extra.begin(), options.extra.end());
  if (options.epoch) {
    for (TensorSource& slot : views_of(model, slots_of(model))) tensors.push_back(std::move(slot));
    stored[kEpochKey] = cat(*options.epoch);
    stored[kStepKey] = cat(model.step());
  }
  write_safetensors(path, std::move(tensors), std::move(stored));
}

bool is_bin(const InputFile& file, const LoadOptions& options) {
  return options.format ? options.format == WeightFormat::kBin
                        : extension_of(file.name()) == ".bin";
}

LoadedWeights load_weights(Model& model, const InputFile& file, const LoadOptions& options) {
  if (!is_bin(file, options)) return load_weights(model, SafetensorsFile(file), options);
  if (options.partial)
    throw invalid("a .bin file has no names, so it cannot be loaded in part; use .safetensors")
        .at(file.name());
  return {.epoch = load_bin(model, file)};
}

LoadedWeights load_weights(Model& model, const SafetensorsFile& file, const LoadOptions& options) {
  try {
    return load_checked(model, file, options);
  } catch (const Error& error) {
    throw error.at(file.file().name());
  }
}

bool has_weights_of(Model& model, const SafetensorsFile& file, std::string_view prefix) {
  return std::ranges::all_of(parameter_views(model), [&](const TensorSource& view) {
    auto found = file.tensors().find(cat(prefix, view.name));
    if (found == file.tensors().end()) found = file.tensors().find(view.name);
    return found != file.tensors().end() && has_same_bytes(view, found->second);
  });
}

std::vector<TensorSource> parameter_views(Model& model) {
  return views_of(model, parameters_of(model));
}

}  // namespace nntrainer
