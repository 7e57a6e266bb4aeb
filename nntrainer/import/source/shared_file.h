#pragma once

#include "import/source/model_file.h"

namespace nntrainer {

using FileReader = ModelFile (*)(const InputFile& file);

/// While a result is alive and its files are unchanged, asking again gives the same one.
std::shared_ptr<const ModelFile> shared_file(const std::string& path, FileReader read);

}  // namespace nntrainer
