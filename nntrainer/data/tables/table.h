#pragma once

#include <memory>
#include <string>

#include "data/preprocessing/sample_request.h"

namespace nntrainer {

// `keys` is the data section.

std::shared_ptr<Dataset> open_table(const InputFile& file, const Properties& keys,
                                    const SampleRequest& request);
/// One table, or a folder whose tables are a recording each. Those without labels have the class
/// of their folder, or else the start of their name.
std::shared_ptr<Dataset> open_tables(const std::string& path, const Properties& keys,
                                     const SampleRequest& request);

}  // namespace nntrainer
