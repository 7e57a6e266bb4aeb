#pragma once

#include "data/preprocessing/sample_request.h"

namespace nntrainer {

bool is_folder(const std::string& path);
bool is_image_name(const std::string& path);
/// Image files and folders of them, resized to the first input. A folder's folders are its classes.
std::shared_ptr<Dataset> open_images(const std::vector<std::string>& paths,
                                     const SampleRequest& request);

}  // namespace nntrainer
