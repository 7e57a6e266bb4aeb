#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/elementwise/formula.h"
#include "tensor/tensor.h"

namespace nntrainer {

/// Elementwise arithmetic that is written now and computed by `eval`.
///
/// Types and shapes are checked as it is written. It shares the storage of its tensors and reads
/// them at each `eval`. It goes through the graph that training uses, so equal subexpressions are
/// computed once, exact identities fold, and the rest is fused into one pass over memory.
class Expression {
 public:
  /// Operations within one another, which bounds the recursion over them.
  static constexpr int kMaxDepth = 1000;

  Expression(const Tensor& tensor);
  /// `function` of `operands`, broadcast as in NumPy. Only a cast looks at `cast_to`.
  Expression(kernels::Function function, std::vector<Expression> operands,
             DType cast_to = DType::kF32);

  /// One number everywhere, which takes no memory.
  static Expression full(const Shape& shape, Scalar value, DType dtype = DType::kF32);
  /// With a last axis of `classes` added: `on` at each integer's position, and `off` elsewhere.
  static Expression one_hot(const Tensor& indices, int64_t classes, Scalar on = 1, Scalar off = 0,
                            DType dtype = DType::kF32);

  DType dtype() const;
  const Shape& shape() const;

  Tensor eval() const;
  /// `out` is treated as in Tensor's arithmetic, and may be one of the operands.
  Tensor& eval(Tensor& out, bool simplify = true) const;

  /// The passes that `eval` makes, each as its functions: "multiply+add" for `a * b + c`.
  std::vector<std::string> passes() const;

 private:
  struct Node;
  class Lowering;

  explicit Expression(Node node);

  std::shared_ptr<const Node> node_;
};

Expression operator-(const Expression& x);
Expression operator+(const Expression& a, const Expression& b);
Expression operator-(const Expression& a, const Expression& b);
Expression operator*(const Expression& a, const Expression& b);
Expression operator/(const Expression& a, const Expression& b);
Expression pow(const Expression& base, const Expression& exponent);
Expression maximum(const Expression& a, const Expression& b);
Expression minimum(const Expression& a, const Expression& b);

// A number takes the type of the other operand. Dividing by the number 0 throws.
Expression operator+(const Expression& a, Scalar b);
Expression operator-(const Expression& a, Scalar b);
Expression operator*(const Expression& a, Scalar b);
Expression operator/(const Expression& a, Scalar b);
Expression operator+(Scalar a, const Expression& b);
Expression operator-(Scalar a, const Expression& b);
Expression operator*(Scalar a, const Expression& b);
Expression operator/(Scalar a, const Expression& b);
Expression pow(const Expression& base, Scalar exponent);

Expression cast(const Expression& x, DType dtype);
Expression abs(const Expression& x);
Expression sqrt(const Expression& x);
Expression exp(const Expression& x);
Expression log(const Expression& x);
Expression tanh(const Expression& x);
Expression sigmoid(const Expression& x);
Expression relu(const Expression& x);
Expression gelu(const Expression& x);
Expression less(const Expression& a, const Expression& b);
Expression where(const Expression& condition, const Expression& if_true,
                 const Expression& if_false);

}  // namespace nntrainer
