#pragma once

#include "language/exchange/peft.h"

namespace nntrainer::language {

/// As `LanguageModel::write`.
void export_model(const ModelFiles& files, const TrainedAdapters& adapters, const std::string& path,
                  const ExportOptions& options,
                  const std::function<void(const std::string&)>& check);

}  // namespace nntrainer::language
