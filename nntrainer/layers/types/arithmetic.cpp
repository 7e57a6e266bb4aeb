#include "layers/layer.h"
#include "layers/steps.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

Keys hint_keys() {
  return {
      {"print", Kind::kFlag, "false", "has no effect"},
      {"inplace", Kind::kFlag, "false", "has no effect"},
      {"inplace_direction", Kind::kChoice, "none", "has no effect", "none left right"},
  };
}

Values addition(Scope& scope) {
  Value total;
  for (const Value x : scope.inputs()) {
    if (x.dims() != scope.input().dims()) {
      throw invalid("addition got the shapes ", scope.input().dims(), " and ", x.dims(),
                    "; they must be equal");
    }
    total = total ? total + x : x;
  }
  return {total};
}

LayerType binary(const char* name, const char* help, Value (*apply)(Value, Value)) {
  const auto build = [=](Scope& scope) -> Values {
    const Value a = scope.input(0);
    const Value b = scope.input(1);
    if (broadcast_dims(name, a.dims(), b.dims()) != a.dims()) {
      throw invalid(name, " got the shapes ", a.dims(), " and ", b.dims(),
                    "; only axes of the second input may be 1 and repeat");
    }
    return {apply(a, b)};
  };
  return {name, cat(help, " Axes of size 1 in the second repeat."), hint_keys(), build, 2, 2};
}

LayerType unary(const char* name, const char* help, Value (*apply)(Value)) {
  return {name, help, hint_keys(), [=](Scope& scope) { return Values{apply(scope.input())}; }};
}

LayerType reduction(const char* name, const char* help, bool averages) {
  const auto build = [=](Scope& scope) -> Values {
    const Value x = scope.input();
    const int axis = scope.axis();
    const Value lengths = scope.steps().lengths(x.dim(axis));
    if (!lengths) return {averages ? mean(x, {axis}) : sum(x, {axis})};
    const Value total = sum(scope.steps().fill(x, 0), {axis});
    return {averages ? total / lengths : total};
  };
  return {name, help, Keys{{"axis", Kind::kCount, kRequired, "1, 2 or 3"}}, build};
}

Values multiply_matrices(Scope& scope) { return {matmul(scope.input(0), scope.input(1))}; }

Values power(Scope& scope) { return {pow(scope.input(), scope.real("exponent"))}; }

Values to_float(Scope& scope) { return {cast(scope.input(), DType::kF32)}; }

}  // namespace

std::vector<LayerType> arithmetic_layers() {
  return {
      {"addition", "Sums inputs of one shape.", hint_keys(), addition, 1, kAnyNumber},
      binary("add", "Adds two inputs.", add),
      binary("subtract", "Subtracts the second input from the first.",
             [](Value a, Value b) { return a - b; }),
      binary("multiply", "Multiplies two inputs element by element.",
             [](Value a, Value b) { return a * b; }),
      binary("divide", "Divides the first input by the second.",
             [](Value a, Value b) { return a / b; }),
      {"pow", "Raises each element to a power.",
       Keys{{"exponent", Kind::kReal, "1", "the power"}} + hint_keys(), power},
      unary("sqrt", "The square root of each element.", sqrt),
      unary("sin", "The sine of each element.", sin),
      unary("cos", "The cosine of each element.", cos),
      unary("tan", "The tangent of each element.", tan),
      unary("negative", "Changes the sign of each element.", [](Value x) { return -x; }),
      {"matmul", "Multiplies C:H:K by C:K:W, for each sample and channel.", hint_keys(),
       multiply_matrices, 2, 2},
      reduction("reduce_mean", "Averages along an axis, which becomes 1.", true),
      reduction("reduce_sum", "Sums along an axis, which becomes 1.", false),
      {"cast", "Converts to float32.",
       Keys{{"tensor_dtype", Kind::kChoice, "fp32", "the type of the output", "fp32"}} +
           hint_keys(),
       to_float},
  };
}

}  // namespace nntrainer
