// Tensor's sums and other reductions.
#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "base/error.h"
#include "kernels/reduction/reduce.h"
#include "tensor/evaluate.h"

namespace nntrainer {
namespace {

using AxisSet = std::array<bool, kMaxRank>;

AxisSet axis_set(const Axes& axes, const Shape& shape) {
  AxisSet listed{};
  for (const int64_t axis : axes) {
    if (axis < 0 || axis >= shape.rank()) {
      throw std::out_of_range(cat("there is no axis ", axis, " in ", shape));
    }
    listed[axis] = true;
  }
  return listed;
}

Tensor sum_neighbours(const Tensor& x, int first, int end) {
  Shape shape = x.shape();
  const kernels::Reduction reduction{shape.count(0, first), shape.count(first, end),
                                     shape.count(end, shape.rank())};
  for (int axis = first; axis < end; ++axis) shape[axis] = 1;
  Tensor sums = Tensor::zeros(shape);
  const Tensor scratch =
      Tensor::uninitialized({kernels::sum_scratch(reduction).shared}, DType::kU8);
  ThreadPool caller(1);
  if (x.count() > 0) kernels::sum(reduction, x.data(), sums.data(), {caller, scratch.raw()});
  return sums;
}

/// In new storage.
Tensor sum_over(const Tensor& tensor, const AxisSet& listed) {
  Tensor x = dense_floats("sum", tensor);
  for (int end = x.shape().rank(); end > 0; --end) {
    if (!listed[end - 1] || x.shape()[end - 1] == 1) continue;
    int first = end - 1;
    while (first > 0 && listed[first - 1]) --first;
    x = sum_neighbours(x, first, end);
  }
  return x.raw() == tensor.raw() ? x.clone() : x;
}

}  // namespace

Tensor Tensor::sum(const AxisList& axes, float alpha) const {
  Tensor out;
  sum(axes, out, alpha);
  return out;
}

Tensor& Tensor::sum(const AxisList& axes, Tensor& out, float alpha, float beta) const {
  require_elements("sum", *this);
  if (axes.axes.rank() == 0) throw invalid("sum got no axes; list those to sum over");
  const Tensor sums = sum_over(*this, axis_set(axes.axes, shape_));
  check_output("sum", out, dtype_, sums.shape_);
  return sums.multiply(alpha, out, beta);
}

Tensor Tensor::sum_by_batch() const {
  AxisSet listed{};
  std::fill(listed.begin() + 1, listed.end(), true);
  return sum_over(*this, listed);
}

Tensor Tensor::average(const AxisList& axes) const {
  Tensor out;
  average(axes, out);
  return out;
}

Tensor& Tensor::average(const AxisList& axes, Tensor& out) const {
  require_elements("average", *this);
  AxisSet listed = axis_set(axes.axes, shape_);
  if (axes.axes.rank() == 0) listed.fill(true);
  const Tensor sums = sum_over(*this, listed);
  check_output("average", out, dtype_, sums.shape_);
  // As a tensor, so that the average of nothing is NaN.
  return sums.divide(full({}, count_ / std::max<int64_t>(sums.count_, 1)), out);
}

float Tensor::l2norm() const {
  const Tensor x = dense_floats("l2norm", *this);
  double squares = 0;  // which no float32 can overflow
  for (const double element : std::span(x.data(), size())) squares += element * element;
  return static_cast<float>(std::sqrt(squares));
}

std::vector<unsigned> Tensor::argmax() const {
  const Tensor x = dense_floats("argmax", *this);
  if (count_ == 0) throw invalid("argmax got no elements in ", shape_);
  std::vector<unsigned> positions(shape_.rank() == 0 ? 1 : shape_[0]);
  const size_t length = size() / positions.size();
  const float* sample = x.data();
  for (unsigned& position : positions) {
    const auto below = [](float a, float b) { return !std::isnan(a) && !(a >= b); };
    position = static_cast<unsigned>(std::max_element(sample, sample + length, below) - sample);
    sample += length;
  }
  return positions;
}

}  // namespace nntrainer
