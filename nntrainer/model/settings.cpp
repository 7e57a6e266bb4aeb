#include "model/settings.h"

#include "layers/network.h"
#include "model/budget.h"
#include "model/training/fit_options.h"

namespace nntrainer {

Keys model_keys() {
  const Keys keys = {
      {"type", Kind::kText, kOptional, "has no effect"},
      {"epochs", Kind::kCount, "1", "passes over the training samples"},
      {"batch_size", Kind::kCount, "1", "samples in each step; the last batch may be shorter"},
      {"seed", Kind::kInteger, "0",
       "decides the initial weights, the order of samples and dropout"},
      {"threads", Kind::kCount, kOptional,
       "by default one for each core, up to 8; results do not depend on it"},
  };
  return keys + memory_keys() + network_keys() + training_keys();
}

}  // namespace nntrainer
