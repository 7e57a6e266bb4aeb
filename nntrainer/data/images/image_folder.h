#pragma once

#include "data/preprocessing/sample_request.h"

namespace nntrainer {

/// Image files and folders of them, resized to the first input. A folder's folders are its classes.
/// Opening reads their headers, and the first `read` their pixels. Between reads the dataset holds
/// only fixed buffers.
std::shared_ptr<Dataset> open_images(const std::vector<std::string>& paths,
                                     const SampleRequest& request);

}  // namespace nntrainer
