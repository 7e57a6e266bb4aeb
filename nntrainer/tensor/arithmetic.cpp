// Tensor's elementwise arithmetic and comparisons.
#include <array>
#include <cerrno>
#include <functional>

#include "base/error.h"
#include "kernels/matrix/blas.h"
#include "tensor/evaluate.h"

namespace nntrainer {
namespace {

using kernels::Formula;
using kernels::Function;

/// A number as a tensor of rank 0 that needs no allocation.
class Number {
 public:
  Number(Scalar value, DType dtype) : tensor_(Tensor::borrow(&element_, {}, dtype)) {
    tensor_.set({}, value);
  }
  Number(const Number&) = delete;
  Number& operator=(const Number&) = delete;

  const Tensor* tensor() const { return &tensor_; }

 private:
  uint64_t element_ = 0;
  Tensor tensor_;
};

/// `operand` with axes of extent 1 added behind, so that NumPy's rule puts its first axis at
/// `axis`.
Tensor aligned(std::string_view op, const Shape& a, Tensor operand, int axis) {
  const Shape x = operand.shape();
  const int first = resolve_axis(axis, a.rank());
  bool fits = x.rank() <= a.rank() - first;
  for (int k = 0; fits && k < x.rank(); ++k) fits = x[k] == 1 || x[k] == a[first + k];
  if (!fits) {
    throw invalid(op, " got the shapes ", a, " and ", x, "; from axis ", first,
                  " of the first, each extent of the second must agree or be 1");
  }
  for (int rank = x.rank(); rank < a.rank() - first; ++rank) operand = operand.unsqueezed(rank);
  return operand;
}

/// The checked operands of a function of `a` and `x`.
class Binary {
 public:
  Binary(Function function, const Tensor& a, const TensorOrScalar& x, Broadcasting broadcasting)
      : function_(function),
        op_(kernels::function_name(function)),
        a_(a),
        number_(x.number, a.dtype()),
        x_(x.tensor != nullptr ? *x.tensor : *number_.tensor()) {
    require_elements(op_, a_);
    require_elements(op_, x_);
    if (x.tensor != nullptr && broadcasting.rule == Broadcasting::Rule::kAtAxis) {
      x_ = aligned(op_, a.shape(), x_, broadcasting.axis);
    } else if (x.tensor != nullptr && broadcasting.rule == Broadcasting::Rule::kNone &&
               !same_extents(a.shape(), x_.shape())) {
      throw invalid(op_, " got the shapes ", a.shape(), " and ", x_.shape(),
                    "; without broadcasting they must agree");
    }
    shape_ = broadcast_shapes(op_, a.shape(), x_.shape());
  }

  Tensor& into(Tensor& out) const {
    const Formula formula(function_, std::array{a_.dtype(), x_.dtype()});
    evaluate(op_, formula, std::array{&a_, &x_}, shape_, out);
    return out;
  }

  /// a + alpha x
  Tensor& add_scaled(Scalar alpha, Tensor& out) const {
    const Number factor(alpha, x_.dtype());
    Formula formula(std::array{a_.dtype(), x_.dtype(), x_.dtype()});
    formula.apply(function_, 0, formula.apply(Function::kMultiply, 1, 2));
    evaluate(op_, formula, std::array{&a_, &x_, factor.tensor()}, shape_, out);
    return out;
  }

  /// The function's result + beta out
  Tensor& accumulate(Scalar beta, Tensor& out) const {
    const Number factor(beta, a_.dtype());
    Formula formula(std::array{a_.dtype(), x_.dtype(), a_.dtype(), a_.dtype()});
    const int result = formula.apply(function_, 0, 1);
    formula.apply(Function::kAdd, result, formula.apply(Function::kMultiply, 2, 3));
    evaluate(op_, formula, std::array<const Tensor*, 4>{&a_, &x_, &out, factor.tensor()}, shape_,
             out);
    return out;
  }

 private:
  Function function_;
  std::string_view op_;
  const Tensor& a_;
  Number number_;
  Tensor x_;
  Shape shape_;
};

// BLAS takes the calls on dense float32 vectors. Those can be over in 200 ns, so their checks are
// inlined and come before all else.

inline bool is_vector(const Tensor& x) {
  return x.dtype() == DType::kF32 && x.is_contiguous() && x.count() > 0;
}

inline bool is_vector_like(const Tensor& x, const Tensor& a) {
  bool same = is_vector(x) && x.shape().rank() == a.shape().rank();
  for (int axis = 0; same && axis < a.shape().rank(); ++axis)
    same = x.shape()[axis] == a.shape()[axis];
  return same;
}

inline float* floats(const Tensor& vector) { return reinterpret_cast<float*>(vector.raw()); }

inline bool apart(const Tensor& a, const Tensor& b) {
  const std::less_equal<> up_to;
  return up_to(floats(a) + a.count(), floats(b)) || up_to(floats(b) + b.count(), floats(a));
}

/// Whether the vector `a` is in `out` or can be copied there. An empty `out` is allocated.
inline bool prepare_vector(const Tensor& a, Tensor& out) {
  if (&out == &a) return true;
  if (out.empty()) out = Tensor::uninitialized(a.shape());
  return is_vector_like(out, a) && (out.raw() == a.raw() || apart(a, out));
}

[[gnu::always_inline]] inline bool accumulate_by_blas(const Tensor& a, double alpha,
                                                      const TensorOrScalar& x, Tensor& out,
                                                      Broadcasting broadcasting) {
  const auto factor = static_cast<float>(alpha);
  if (x.tensor == nullptr || factor == 0 || broadcasting.rule == Broadcasting::Rule::kAtAxis ||
      !is_vector(a) || !is_vector_like(*x.tensor, a) || !prepare_vector(a, out) ||
      !apart(*x.tensor, out)) {
    return false;
  }
  kernels::blas::accumulate(a.count(), floats(a), factor, floats(*x.tensor), floats(out));
  return true;
}

[[gnu::always_inline]] inline bool scale_by_blas(const Tensor& a, const TensorOrScalar& x,
                                                 Tensor& out) {
  const auto factor = static_cast<float>(x.number);
  if (x.tensor != nullptr || factor == 0 || !is_vector(a) || !prepare_vector(a, out)) return false;
  kernels::blas::scale(a.count(), factor, floats(a), floats(out));
  return true;
}

template <typename Call>
int in_place(const Call& call) {
  try {
    call();
    return 0;
  } catch (const Error& error) {
    return error.code() == Code::kOutOfMemory ? -ENOMEM : -EINVAL;
  }
}

template <typename Call>
Tensor allocating(const Call& call) {
  Tensor out;
  call(out);
  return out;
}

Tensor compared(Function function, const Tensor& a, const TensorOrScalar& x, Broadcasting rule) {
  return allocating([&](Tensor& out) { Binary(function, a, x, rule).into(out); });
}

}  // namespace

Tensor& Tensor::add(const TensorOrScalar& x, Tensor& out, Scalar alpha, Broadcasting rule) const {
  if (accumulate_by_blas(*this, alpha, x, out, rule)) return out;
  const Binary sum(Function::kAdd, *this, x, rule);
  return alpha == 1 ? sum.into(out) : sum.add_scaled(alpha, out);
}

Tensor& Tensor::subtract(const TensorOrScalar& x, Tensor& out, Broadcasting rule) const {
  if (accumulate_by_blas(*this, -1, x, out, rule)) return out;
  return Binary(Function::kSubtract, *this, x, rule).into(out);
}

Tensor& Tensor::multiply(const TensorOrScalar& x, Tensor& out, Scalar beta,
                         Broadcasting rule) const {
  const bool overwrites = beta == 0 || out.empty();
  if (overwrites && scale_by_blas(*this, x, out)) return out;
  const Binary product(Function::kMultiply, *this, x, rule);
  return overwrites ? product.into(out) : product.accumulate(beta, out);
}

Tensor& Tensor::divide(const TensorOrScalar& x, Tensor& out, Broadcasting rule) const {
  if (x.tensor == nullptr) check_divisor(x.number, dtype_);
  return Binary(Function::kDivide, *this, x, rule).into(out);
}

Tensor& Tensor::pow(const TensorOrScalar& x, Tensor& out, Broadcasting rule) const {
  return Binary(Function::kPow, *this, x, rule).into(out);
}

int Tensor::add_i(const TensorOrScalar& x, Scalar alpha, Broadcasting rule) {
  if (accumulate_by_blas(*this, alpha, x, *this, rule)) return 0;
  return in_place([&] { add(x, *this, alpha, rule); });
}

int Tensor::subtract_i(const TensorOrScalar& x, Broadcasting rule) {
  return in_place([&] { subtract(x, *this, rule); });
}

int Tensor::multiply_i(const TensorOrScalar& x, Scalar beta, Broadcasting rule) {
  if (beta == 0 && scale_by_blas(*this, x, *this)) return 0;
  return in_place([&] { multiply(x, *this, beta, rule); });
}

int Tensor::divide_i(const TensorOrScalar& x, Broadcasting rule) {
  return in_place([&] { divide(x, *this, rule); });
}

int Tensor::pow_i(const TensorOrScalar& x, Broadcasting rule) {
  return in_place([&] { pow(x, *this, rule); });
}

Tensor Tensor::add(const TensorOrScalar& x, Scalar alpha, Broadcasting rule) const {
  return allocating([&](Tensor& out) { add(x, out, alpha, rule); });
}

Tensor Tensor::subtract(const TensorOrScalar& x, Broadcasting rule) const {
  return allocating([&](Tensor& out) { subtract(x, out, rule); });
}

Tensor Tensor::multiply(const TensorOrScalar& x, Scalar beta, Broadcasting rule) const {
  return allocating([&](Tensor& out) { multiply(x, out, beta, rule); });
}

Tensor Tensor::divide(const TensorOrScalar& x, Broadcasting rule) const {
  return allocating([&](Tensor& out) { divide(x, out, rule); });
}

Tensor Tensor::pow(const TensorOrScalar& x, Broadcasting rule) const {
  return allocating([&](Tensor& out) { pow(x, out, rule); });
}

Tensor Tensor::less(const TensorOrScalar& x, Broadcasting rule) const {
  return compared(Function::kLess, *this, x, rule);
}

Tensor Tensor::less_equal(const TensorOrScalar& x, Broadcasting rule) const {
  return compared(Function::kLessEqual, *this, x, rule);
}

Tensor Tensor::equal(const TensorOrScalar& x, Broadcasting rule) const {
  return compared(Function::kEqual, *this, x, rule);
}

}  // namespace nntrainer
