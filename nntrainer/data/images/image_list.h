#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace nntrainer {

/// Gets an image's path, and the name of its class folder or else nothing.
using ImageVisitor = std::function<void(const std::string& path, const std::string& class_name)>;

/// Visits the images under a folder in the order of their names, or else `path` itself.
void list_images(const std::string& path, int64_t memory_limit, const ImageVisitor& visit);

}  // namespace nntrainer
