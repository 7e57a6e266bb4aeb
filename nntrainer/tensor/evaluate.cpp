#include "tensor/evaluate.h"

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "base/error.h"

namespace nntrainer {
namespace {

/// `axis` counts from the end.
int64_t extent_or_one(const Shape& shape, int axis) {
  return -axis <= shape.rank() ? shape[axis] : 1;
}

const std::byte* end_of(const Tensor& tensor) {
  return tensor.raw() + (reach(tensor.shape(), tensor.strides()) + 1) * size_of(tensor.dtype());
}

}  // namespace

bool same_extents(const Shape& a, const Shape& b) {
  for (int axis = -std::max(a.rank(), b.rank()); axis < 0; ++axis) {
    if (extent_or_one(a, axis) != extent_or_one(b, axis)) return false;
  }
  return true;
}

Shape with_rank(const Shape& shape, int rank) {
  Shape result = Shape::filled(rank, 1);
  for (int axis = -rank; axis < 0; ++axis) result[axis] = extent_or_one(shape, axis);
  if (!same_extents(shape, result)) throw invalid(shape, " has more than ", rank, " axes");
  return result;
}

Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  for (int axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
    if (a[axis] != b[axis] && a[axis] != 1 && b[axis] != 1) {
      throw invalid(op, " got the shapes ", a, " and ", b,
                    "; on each axis they must agree or one must be 1");
    }
    result[axis] = a[axis] == 1 ? b[axis] : a[axis];
  }
  return result;
}

int64_t reach(const Shape& shape, const Strides& strides) {
  int64_t last = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return last;
}

bool may_overlap(const Tensor& a, const Tensor& b) {
  const std::less<> before;
  return a.count() > 0 && b.count() > 0 && before(a.raw(), end_of(b)) && before(b.raw(), end_of(a));
}

bool may_clobber(const Tensor& out, const Tensor& x) {
  bool same = out.raw() == x.raw() && size_of(out.dtype()) == size_of(x.dtype()) &&
              same_extents(out.shape(), x.shape());
  for (int axis = -out.shape().rank(); same && axis < 0; ++axis) {
    same = out.shape()[axis] == 1 || out.strides()[axis] == x.strides()[axis];
  }
  return !same && may_overlap(out, x);
}

void require_elements(std::string_view op, const Tensor& tensor) {
  if (tensor.empty()) throw invalid(op, " got an empty tensor");
}

Tensor dense_floats(std::string_view op, const Tensor& tensor) {
  require_elements(op, tensor);
  if (tensor.dtype() != DType::kF32) {
    throw invalid(op, " needs f32, but got ", tensor.dtype(), "; cast it first");
  }
  return tensor.is_contiguous() ? tensor : tensor.clone();
}

void check_divisor(Scalar number, DType dtype) {
  alignas(uint64_t) std::array<std::byte, sizeof(uint64_t)> element{};
  number.store(element.data(), dtype);
  if (Scalar::load(element.data(), dtype) != 0) return;
  throw invalid("cannot divide by ", number, number == 0 ? "" : cat(", which is 0 as ", dtype));
}

void check_output(std::string_view op, const Tensor& out, DType dtype, const Shape& shape) {
  if (out.empty() || (out.dtype() == dtype && same_extents(out.shape(), shape))) return;
  throw invalid(op, " gives ", dtype, " ", shape, ", but its output is ", out.dtype(), " ",
                out.shape());
}

void evaluate(std::string_view op, const kernels::Formula& formula,
              std::span<const Tensor* const> inputs, const Shape& shape, Tensor& out) {
  check_output(op, out, formula.result_dtype(), shape);
  std::vector<Tensor> copies;
  std::array<kernels::ElementView, kernels::Formula::kMaxInputs> storage;
  const auto views = std::span(storage).first(inputs.size());
  for (size_t k = 0; k < inputs.size(); ++k) {
    const Tensor* input = inputs[k];
    if (may_clobber(out, *input)) {
      copies.reserve(inputs.size());
      input = &copies.emplace_back(input->clone());
    }
    views[k] = element_view(*input);
  }
  if (out.empty()) {
    Tensor result = Tensor::uninitialized(shape, formula.result_dtype());
    kernels::evaluate(formula, views, element_view(result));
    out = std::move(result);
    return;
  }
  if (formula.can_fail())
    kernels::evaluate(formula, views, {nullptr, &out.shape(), &out.strides()});
  kernels::evaluate(formula, views, element_view(out));
}

}  // namespace nntrainer
