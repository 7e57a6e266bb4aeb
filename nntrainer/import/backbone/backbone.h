#pragma once

#include "base/keys/description.h"

namespace nntrainer::onnx {

/// A model that is nothing but the file, as its one layer, [backbone].
Description describe_file(const std::string& path);

}  // namespace nntrainer::onnx
