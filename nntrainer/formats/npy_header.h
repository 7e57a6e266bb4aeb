#pragma once

#include <string>

#include "base/dtype.h"
#include "base/shape.h"

namespace nntrainer {

/// What goes before the elements of a row-major array in a .npy file.
std::string npy_header(DType dtype, const Shape& shape);

}  // namespace nntrainer
