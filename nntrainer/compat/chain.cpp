#include "compat/chain.h"

#include <stdexcept>
#include <string>

#include "base/error.h"
#include "tensor/evaluate.h"

namespace nntrainer {

using kernels::Function;

LazyTensor Tensor::chain() const { return LazyTensor(*this); }

LazyTensor& LazyTensor::add_i(const TensorOrScalar& x, Scalar alpha) {
  return then_in_place(Function::kAdd, x, alpha);
}

LazyTensor& LazyTensor::subtract_i(const TensorOrScalar& x) {
  return then_in_place(Function::kSubtract, x);
}

LazyTensor& LazyTensor::multiply_i(const TensorOrScalar& x) {
  return then_in_place(Function::kMultiply, x);
}

LazyTensor& LazyTensor::divide_i(const TensorOrScalar& x) {
  return then_in_place(Function::kDivide, x);
}

LazyTensor& LazyTensor::dot(const Tensor& m) {
  return then([m](const Expression& a) { return a.eval().dot(m); });
}

LazyTensor& LazyTensor::transpose(std::string_view direction) {
  return then(
      [text = std::string(direction)](const Expression& a) { return a.eval().transpose(text); });
}

LazyTensor& LazyTensor::sum_by_batch() {
  return then([](const Expression& a) { return a.eval().sum_by_batch(); });
}

LazyTensor& LazyTensor::sum(const AxisList& axes) {
  return then([axes](const Expression& a) { return a.eval().sum(axes); });
}

LazyTensor& LazyTensor::average(const AxisList& axes) {
  return then([axes](const Expression& a) { return a.eval().average(axes); });
}

Tensor LazyTensor::run() const {
  try {
    Expression result = start_;
    for (size_t k = 1; k <= steps_.size(); ++k) {
      result = steps_[k - 1](result);
      if (k % (Expression::kMaxDepth / 2) == 0) result = result.eval();
    }
    return result.eval();
  } catch (const Error& error) {
    throw std::runtime_error(error.what());
  }
}

LazyTensor& LazyTensor::then(Step step) {
  steps_.push_back(std::move(step));
  return *this;
}

LazyTensor& LazyTensor::then_in_place(Function function, const TensorOrScalar& x, Scalar alpha) {
  const bool is_number = x.tensor == nullptr;
  return then(
      [=, number = x.number, tensor = is_number ? Tensor() : *x.tensor](const Expression& a) {
        if (is_number && function == Function::kDivide) check_divisor(number, a.dtype());
        const Expression operand = is_number ? Expression::full({}, number, a.dtype()) : tensor;
        Expression result(function, {a, operand * alpha});
        if (!same_extents(result.shape(), a.shape())) {
          throw invalid(kernels::function_name(function), " got the shapes ", a.shape(), " and ",
                        operand.shape(), "; a step in place cannot grow its tensor");
        }
        return result;
      });
}

}  // namespace nntrainer
