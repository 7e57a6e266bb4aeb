#pragma once

#include "base/keys/properties.h"
#include "data/preprocessing/sample_request.h"

namespace nntrainer {

/// Each file's name, or else its content, tells its kind. `keys` is the data section.
std::shared_ptr<Dataset> open_samples(const std::vector<std::string>& paths,
                                      const std::vector<std::string>& label_paths,
                                      const Properties& keys, const SampleRequest& request);

}  // namespace nntrainer
