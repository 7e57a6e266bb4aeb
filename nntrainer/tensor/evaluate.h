#pragma once

#include <span>

#include "kernels/elementwise/elementwise.h"
#include "tensor/tensor.h"

// What eager methods and lazy expressions share: the checks around the elementwise kernel.
namespace nntrainer {

inline kernels::ElementView element_view(const Tensor& tensor) {
  return {tensor.raw(), &tensor.shape(), &tensor.strides()};
}

/// Equal but for axes of extent 1 in front.
bool same_extents(const Shape& a, const Shape& b);
/// Throws unless the shape can have `rank` axes by gaining or losing axes of extent 1 in front.
Shape with_rank(const Shape& shape, int rank);
/// The result of NumPy's rule. Throws an error that names `op` and shows both shapes.
Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b);

/// The offset of the last element.
int64_t reach(const Shape& shape, const Strides& strides);
/// Whether the ranges of bytes from their first to their last elements meet.
bool may_overlap(const Tensor& a, const Tensor& b);
/// Whether writing an element of `out` may change any element of `x` but the one at its index.
bool may_clobber(const Tensor& out, const Tensor& x);

void require_elements(std::string_view op, const Tensor& tensor);
/// `tensor`, or a contiguous copy of it. Throws unless it holds float32.
Tensor dense_floats(std::string_view op, const Tensor& tensor);
/// Throws if the number is 0 as a `dtype`.
void check_divisor(Scalar number, DType dtype);
/// Throws unless `out` is empty or has this type and shape.
void check_output(std::string_view op, const Tensor& out, DType dtype, const Shape& shape);

/// Computes `formula` of `inputs`, which broadcast to `shape`, into `out`, which is allocated if it
/// is empty. An input that `out` may clobber is copied first. If this throws, `out` is unchanged.
void evaluate(std::string_view op, const kernels::Formula& formula,
              std::span<const Tensor* const> inputs, const Shape& shape, Tensor& out);

}  // namespace nntrainer
