#pragma once

#include "import/source/model_file.h"

namespace nntrainer {

using FileReader = ModelFile (*)(const InputFile& file);

/// While a result is alive and its files are unchanged, asking again gives the same one.
std::shared_ptr<const ModelFile> shared_file(const std::string& path, FileReader read);

/// Gives up the pages of a file's mapping that reading has brought in, which would add up.
void drop_pages(std::byte* mapping, int64_t bytes);

}  // namespace nntrainer
