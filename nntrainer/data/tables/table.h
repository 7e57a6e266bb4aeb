#pragma once

#include "base/keys/properties.h"
#include "base/system/file.h"
#include "data/preprocessing/sample_request.h"

namespace nntrainer {

/// `keys` is the data section.
std::shared_ptr<Dataset> open_table(const InputFile& file, const Properties& keys,
                                    const SampleRequest& request);

}  // namespace nntrainer
