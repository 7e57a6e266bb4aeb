#include "model/settings.h"

#include "compat/model_keys.h"
#include "layers/network.h"
#include "model/budget.h"

namespace nntrainer {
namespace {

/// Those that concern the training loop and its files.
Keys training_keys() {
  return {
      {"weights", Kind::kText, kOptional, "a file that is loaded first"},
      {"delta", Kind::kText, kOptional, "a delta that is loaded after the weights"},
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

Keys generation_keys() {
  return {
      {"max_tokens", Kind::kCount, "512", "the most tokens that a language model adds to a prompt"},
      {"temperature", Kind::kNonNegative, "0", "of its choice of tokens; 0 takes the likeliest"},
      {"top_k", Kind::kIndex, "0", "chooses among so many of the likeliest tokens; 0 for all"},
      {"top_p", Kind::kPositive, "1", "and among the fewest whose probabilities add up to this"},
      {"stop", Kind::kText, kOptional,
       "a text or token that also ends an answer, or a JSON list of them"},
      {"system", Kind::kText, kOptional, "the system message of a conversation that has none"},
      {"raw", Kind::kFlag, "false", "continues the prompt's text, without the chat template"},
  };
}

}  // namespace

Keys model_keys() {
  const Keys keys = {
      {"type", Kind::kText, kOptional, "has no effect"},
      {"epochs", Kind::kCount, "1", "passes over the training samples"},
      {"batch_size", Kind::kCount, "1", "samples in each step; the last batch may be shorter"},
      {"seed", Kind::kInteger, "0",
       "decides the initial weights, the order of samples and dropout"},
      {"precision", Kind::kChoice, kOptional,
       "int8 for products with frozen matrices, the default in a language model and for matrices "
       "stored in 8 bits; bf16 for all products and saved activations",
       "float32 bf16 int8"},
      {"threads", Kind::kCount, kOptional,
       "by default one for each usable core but those of a slow cluster, up to 8; results depend "
       "on "
       "it only under a tight budget"},
  };
  return keys + memory_keys() + network_keys() + inert_model_keys() + training_keys() +
         generation_keys();
}

}  // namespace nntrainer
