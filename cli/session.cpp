#include "session.h"

#include <algorithm>

#include "data/samples/class_names.h"
#include "data/samples/sections.h"
#include "output.h"

namespace nntrainer::cli {

std::string weights_path(const Model& model, bool or_saved) {
  const auto path = [&](std::string_view key) {
    return path_of(model.description(), model.settings(), key);
  };
  if (!or_saved || model.settings().has("weights") || model.settings().has("delta"))
    return path("weights");
  for (const std::string_view key : {"save", "save_path", "save_delta"}) {
    if (!model.settings().has(key) || !path_exists(path(key))) continue;
    note("using the weights in ", path(key));
    return path(key);
  }
  return {};
}

void plan_ahead(Model& model, Task task) {
  // Where the samples decide an extent, the trainer plans once it has them.
  if (element_count(sample_layout(model.network()).inputs) != kUnknown)
    model.plan(task, model.batch_size());
}

void load_weights_from(Trainer& trainer, const std::string& path, bool training_state) {
  const Model& model = trainer.model();
  LoadOptions options{.partial = model.settings().flag("partial_weights"),
                      .training_state = training_state};
  if (path == path_of(model.description(), model.settings(), "save_path"))
    options.format = save_path_format(path);
  const LoadedWeights loaded = trainer.load(InputFile(path), options);
  if (!loaded.skipped.empty()) note("not loaded from ", path, ": ", some_of(loaded.skipped));
  if (training_state && !loaded.epoch)
    note(path, " holds no state for this optimizer, so counting starts again from its weights");
}

bool load_delta(Trainer& trainer) {
  const Model& model = trainer.model();
  const std::string path = path_of(model.description(), model.settings(), "delta");
  if (!path.empty()) load_weights_from(trainer, path, false);
  return !path.empty();
}

bool load_any_weights(Trainer& trainer) {
  const std::string path = weights_path(trainer.model(), true);
  if (!path.empty()) load_weights_from(trainer, path, false);
  return load_delta(trainer) || !path.empty() ||
         std::ranges::all_of(trainer.model().network().parameters,
                             [](const Parameter& p) { return p.stored != nullptr; });
}

void load_trained_weights(Trainer& trainer) {
  if (load_any_weights(trainer)) return;
  throw invalid("there are no weights; give --weights (nntrainer export writes the untrained ones)")
      .at(trainer.model().description().file);
}

std::shared_ptr<Dataset> open_test_samples(const Trainer& trainer, Use use) {
  for (const std::string_view name : {"test_set", "valid_set"}) {
    if (auto samples = trainer.open(name, use)) return samples;
  }
  throw invalid("there are no samples; give --data, or a path under [test_set]")
      .at(trainer.model().description().file);
}

void require_destination(const Model& model, const std::string& path) {
  for (const std::string_view name : {"train_set", "valid_set", "test_set"}) {
    const Properties keys = data_section(model.description(), name);
    for (const std::string_view key : {"path", "labels"}) {
      for (const std::string& read : paths_of(model.description(), keys, key)) {
        if (same_path(path, read))
          throw invalid("this file holds samples; name another to write").at(path);
      }
    }
  }
  require_writable(path);
}

}  // namespace nntrainer::cli
