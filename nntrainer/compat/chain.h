#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "lazy/expression.h"

namespace nntrainer {

/// NNTrainer's queue of steps on a copy of a tensor. Each method adds the step that Tensor's method
/// of the same name performs, and neighbouring elementwise steps run as one expression.
class LazyTensor {
 public:
  explicit LazyTensor(const Tensor& start) : start_(start.clone()) {}

  LazyTensor& add_i(const TensorOrScalar& x, Scalar alpha = 1);
  LazyTensor& subtract_i(const TensorOrScalar& x);
  LazyTensor& multiply_i(const TensorOrScalar& x);
  LazyTensor& divide_i(const TensorOrScalar& x);
  LazyTensor& dot(const Tensor& m);
  LazyTensor& transpose(std::string_view direction);
  LazyTensor& sum_by_batch();
  LazyTensor& sum(const AxisList& axes);
  LazyTensor& average(const AxisList& axes = {});

  /// Reads the operands now and starts from the copy each time. A step that Tensor would refuse
  /// with `std::invalid_argument` throws `std::runtime_error`.
  Tensor run() const;

 private:
  using Step = std::function<Expression(const Expression&)>;

  LazyTensor& then(Step step);
  LazyTensor& then_in_place(kernels::Function function, const TensorOrScalar& x, Scalar alpha = 1);

  Tensor start_;
  std::vector<Step> steps_;
};

}  // namespace nntrainer
