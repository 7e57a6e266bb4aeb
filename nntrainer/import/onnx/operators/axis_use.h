#pragma once

#include "import/source/excerpt.h"

namespace nntrainer::onnx {

/// Whether later nodes might do something else with `tensor` if it had one more axis of extent 1 in
/// front. They do not if they work on single elements, or count axes from the end.
bool depends_on_leading_axes(const Excerpt& excerpt, const std::string& tensor);

}  // namespace nntrainer::onnx
