#include "model/training/fit_options.h"

#include "data/samples/sections.h"
#include "model/settings.h"

namespace nntrainer {

Keys training_keys() {
  return {
      {"weights", Kind::kText, kOptional, "a file that the command line loads first"},
      {"delta", Kind::kText, kOptional, "a delta that the command line loads after the weights"},
      {"partial_weights", Kind::kFlag, "false",
       "loads only the tensors whose names and shapes match"},
      {"save", Kind::kText, kOptional, "gets the weights when training ends or is interrupted"},
      {"save_delta", Kind::kText, kOptional,
       "likewise gets only what has trained, with a hash of the rest"},
      {"save_path", Kind::kText, kOptional,
       "gets the weights and the optimizer's state after each epoch"},
      {"save_best_path", Kind::kText, kOptional,
       "likewise, when validation accuracy is the best yet, or as good with a lower loss"},
      {"continue_train", Kind::kFlag, "false",
       "goes on from the loaded epoch and optimizer state; epochs is then the total"},
      {"checkpoint", Kind::kText, kOptional,
       "is resumed from if it exists, and kept current; epochs is then the total"},
      {"checkpoint_every", Kind::kCount, kOptional,
       "steps between checkpoints, besides the one after each epoch"},
      {"patience", Kind::kCount, kOptional,
       "stops after that many epochs without a lower validation loss"},
      {"keep_best", Kind::kFlag, kOptional,
       "ends on the weights with the lowest validation loss; the default for given weights"},
      {"output", Kind::kText, kOptional, "the file that the predict command writes"},
      {"cache_features", Kind::kFlag, "true",
       "runs a frozen prefix once for each sample, if its results fit in memory"},
      {"plot", Kind::kText, kOptional, "an SVG file that gets the curves of loss and accuracy"},
  };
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
