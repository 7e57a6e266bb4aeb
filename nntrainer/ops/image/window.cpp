#include "ops/window.h"

#include "base/error.h"

namespace nntrainer {
namespace {

Dim windowed_extent(const Dim& extent, const WindowAxis& axis, std::string_view noun,
                    std::string_view cells) {
  if (axis.size < 1 || axis.stride < 1 || axis.dilation < 1 || axis.before < 0 || axis.after < 0) {
    throw invalid("the ", noun, " has size ", axis.size, ", stride ", axis.stride, ", dilation ",
                  axis.dilation, " and padding ", axis.before, ",", axis.after, " along the ",
                  cells, "; padding must be 0 or more, and the others 1 or more");
  }
  const Dim padded = extent + axis.before + axis.after;
  if (padded.is_constant() && padded.value() < axis.reach()) {
    throw invalid("the ", noun, " spans ", axis.reach(), " ", cells, ", but the input has only ",
                  padded, padded == extent ? "" : " with its padding", "; use a smaller ", noun,
                  " or more padding");
  }
  return (padded - axis.reach()) / axis.stride + 1;
}

}  // namespace

std::string window_attributes(const Window& window) {
  const auto text = [](const WindowAxis& axis) {
    return to_string(Shape{axis.size, axis.stride, axis.dilation, axis.before, axis.after});
  };
  return cat(text(window.rows), " ", text(window.columns));
}

Dims windowed_dims(const Dims& images, const Window& window, std::string_view noun) {
  if (images.size() != 4) {
    throw invalid("a ", noun, " slides over images of four axes, but the input is ", images);
  }
  return {images[0], windowed_extent(images[1], window.rows, noun, "rows"),
          windowed_extent(images[2], window.columns, noun, "columns"), images[3]};
}

kernels::WindowedImages windowed_images(const Shape& images, const Window& window) {
  windowed_dims(to_dims(images), window, "window");
  return {images[0], images[1], images[2], images[3], window};
}

}  // namespace nntrainer
