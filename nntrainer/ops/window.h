#pragma once

#include <string>

#include "graph/dim.h"
#include "kernels/operands/window.h"

namespace nntrainer {

using kernels::Window;
using kernels::WindowAxis;

/// For `Op::attributes`.
std::string window_attributes(const Window& window);

/// N:H':W':C for N:H:W:C `images`. Throws if the window does not fit the padded image; the message
/// calls the window `noun`.
Dims windowed_dims(const Dims& images, const Window& window, std::string_view noun = "kernel");

/// The same check once the extents are known, giving what the kernels take.
kernels::WindowedImages windowed_images(const Shape& images, const Window& window);

}  // namespace nntrainer
