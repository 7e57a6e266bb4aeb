#pragma once

#include "language/files/model_files.h"
#include "language/graph/adapters.h"
#include "model/language_model.h"

namespace nntrainer::language {

/// A model's adapters as they are now.
struct TrainedAdapters {
  struct Pair {
    AdapterSite site;
    Tensor down, up;  // views: [inputs, rank] and [rank, outputs]
  };

  TrainedAdapters(Model& model, const Config& config, double lora_alpha);

  std::map<std::string, Pair> pairs;  // by module
  int64_t rank = 0;
  double alpha;
};

/// As `LanguageModel::read_adapters`.
LanguageModel::Adapters read_adapters(const Model& model, const ModelFiles& files,
                                      const SafetensorsFile& file);

/// The folder exists.
void write_peft_folder(const TrainedAdapters& adapters, const std::string& base_path,
                       const std::string& folder);

}  // namespace nntrainer::language
