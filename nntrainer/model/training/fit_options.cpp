#include "model/training/fit_options.h"

#include "data/samples/sections.h"
#include "model/settings.h"
#include "model/weights/weights.h"

namespace nntrainer {

std::vector<std::string> weight_destinations(const FitOptions& options) {
  std::vector<std::string> paths = {options.save, options.save_delta, options.save_path,
                                    options.save_best_path, options.checkpoint};
  std::erase(paths, "");
  return paths;
}

std::vector<std::string> bin_destinations(const FitOptions& options) {
  std::vector<std::string> paths = {options.save, options.save_path, options.save_best_path};
  std::erase_if(paths, [](const std::string& path) {
    return path.empty() || save_path_format(path) != WeightFormat::kBin;
  });
  return paths;
}

FitOptions fit_options(const Description& description) {
  const Section* section = description.find("model");
  const Properties keys(section != nullptr ? *section : Section{"model"}, model_keys());
  const auto count = [&](std::string_view key) { return keys.has(key) ? keys.integer(key) : 0; };
  return {
      .epochs = keys.integer("epochs"),
      .batch_size = keys.integer("batch_size"),
      .continue_train = keys.flag("continue_train"),
      .checkpoint = path_of(description, keys, "checkpoint"),
      .checkpoint_every = count("checkpoint_every"),
      .save = path_of(description, keys, "save"),
      .save_delta = path_of(description, keys, "save_delta"),
      .save_path = path_of(description, keys, "save_path"),
      .save_best_path = path_of(description, keys, "save_best_path"),
      .plot = path_of(description, keys, "plot"),
      .patience = count("patience"),
      .keep_best = keys.has("keep_best") ? std::optional(keys.flag("keep_best")) : std::nullopt,
      .cache_features = keys.flag("cache_features"),
  };
}

}  // namespace nntrainer
