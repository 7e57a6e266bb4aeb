#include "ops/elementwise.h"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <numbers>
#include <set>

#include "compiler/passes/elementwise_fusion.h"
#include "graph/differentiate.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "support/op_case.h"
#include "tensor/naive.h"
#include "tensor/zip.h"

namespace nntrainer::test {
namespace {

using kernels::Function;
using testing::ElementsAre;

double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

struct Unary {
  Value (*build)(Value);
  double (*reference)(double);
  float low = -3;
  float high = 3;
};

const std::vector<std::pair<std::string, Unary>>& unary_functions() {
  static const std::vector<std::pair<std::string, Unary>> rows = {
      {"negate", {[](Value x) { return -x; }, [](double x) { return -x; }}},
      {"abs", {abs, std::abs}},
      {"floor", {floor, std::floor}},
      {"sqrt", {sqrt, std::sqrt, 0.1F}},
      {"exp", {exp, std::exp}},
      {"log", {log, std::log, 0.1F}},
      {"sin", {sin, std::sin}},
      {"cos", {cos, std::cos}},
      {"tan", {tan, std::tan, -1, 1}},
      {"tanh", {tanh, std::tanh}},
      {"sigmoid", {sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }}},
      {"softplus", {softplus, [](double x) { return x > 40 ? x : std::log1p(std::exp(x)); }}},
      {"erf", {erf, std::erf}},
      {"relu", {relu, [](double x) { return x < 0 ? 0 : x; }}},
      {"gelu", {gelu, [](double x) { return x < -40 ? 0 : x * normal_cdf(x); }}},
      {"clamp",
       {[](Value x) { return clamp(x, -1, 2); },
        [](double x) { return std::clamp(x, -1.0, 2.0); }}},
  };
  return rows;
}

OpCase binary_case(const std::string& name, Value (*build)(Value, Value),
                   double (*reference)(double, double), const Shape& a, const Shape& b,
                   const Shape& result) {
  return {cat(name, " ", a, " ", b),
          {a, b},
          [=](const Values& x) { return build(x[0], x[1]); },
          [=](const Arrays& x) {
            return generate(result, [&](const Index& i) { return reference(x[0][i], x[1][i]); });
          },
          0.5F,
          2};
}

std::vector<OpCase> unary_cases() {
  auto rows = unary_functions();
  // It crosses zero, where no number of units in the last place can hold.
  rows.push_back({"gelu_slope",
                  {[](Value x) { return elementwise(Function::kGeluSlope, x); },
                   [](double x) {
                     return normal_cdf(x) +
                            x * std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
                   }}});
  std::vector<OpCase> cases;
  cases.reserve(rows.size());
  for (const auto& [name, row] : rows) {
    cases.push_back({name,
                     {{3, 19}},
                     [f = row.build](const Values& x) { return f(x[0]); },
                     [f = row.reference](const Arrays& x) {
                       return generate(x[0].shape, [&](const Index& i) { return f(x[0][i]); });
                     },
                     row.low,
                     row.high});
  }
  return cases;
}

TEST(ElementwiseOps, UnaryFunctionsMatchTheReference) { check_ops(unary_cases()); }

Value logic(Value a, Value b) {
  const Value one = scalar_like(a, 1);
  const Value either = logical_or(less_equal(a, one), logical_not(less(b, one)));
  return where(logical_and(either, logical_not(equal(a, b))), a,
               b * cast(less(a, b), a.dtype()) - b * b);
}

double logic_reference(double a, double b) {
  return (a <= 1 || b >= 1) && a != b ? a : (a < b ? b : 0) - b * b;
}

std::vector<OpCase> binary_cases() {
  const auto row = [](const std::string& name, Value (*build)(Value, Value),
                      double (*reference)(double, double)) {
    return binary_case(name, build, reference, {3, 1, 7}, {5, 1}, {3, 5, 7});
  };
  return {row("add", add, [](double a, double b) { return a + b; }),
          row("subtract", operator-, [](double a, double b) { return a - b; }),
          row("multiply", operator*, [](double a, double b) { return a * b; }),
          row("divide", operator/, [](double a, double b) { return a / b; }),
          row("pow", pow, std::pow),
          row("maximum", maximum, std::fmax),
          row("minimum", minimum, std::fmin),
          row("logic", logic, logic_reference)};
}

TEST(ElementwiseOps, BinaryFunctionsBroadcastBothWays) { check_ops(binary_cases()); }

TEST(ElementwiseOps, EveryFunctionHasARow) {
  std::set<std::optional<Function>> tested;
  for (const std::vector<OpCase>& cases : {unary_cases(), binary_cases()}) {
    for (const OpCase& row : cases) {
      Graph graph(false);
      Values leaves;
      for (const Shape& shape : row.inputs)
        leaves.push_back(input(graph, cat(leaves.size()), {DType::kF32, to_dims(shape)}));
      for (const Node* node : reachable_nodes(Values{row.build(leaves)}))
        tested.insert(elementwise_function(*node->op));
    }
  }
  for (size_t k = 0; k < kernels::kFunctionCount; ++k) {
    const auto function = static_cast<Function>(k);
    EXPECT_TRUE(tested.contains(function)) << kernels::function_name(function) << " has no row";
  }
}

TEST(ElementwiseOps, BlocksAndTasksJoinUpInEveryLayout) {
  const auto row = [](const Shape& a, const Shape& b) {
    return binary_case(
        "layout", [](Value x, Value y) { return tanh(x * y) + y; },
        [](double x, double y) { return std::tanh(x * y) + y; }, a, b, a);
  };
  check_ops({row({1}, {}), row({511}, {511}), row({1025}, {}), row({1700, 3}, {3}),
             row({3, 300}, {300}), row({2, 600}, {2, 1}), row({2, 13, 49}, {13, 1}),
             row({3, 5, 7, 9}, {3, 1, 7, 1})});
}

TEST(ElementwiseOps, FunctionsAreAccurateOverAllFloatsAndPassNanOn) {
  std::vector<Scalar> numbers = {0,   -0.0, 1,    -1,    INFINITY, -INFINITY,
                                 NAN, 88.7, 88.8, -87.5, 1e-30};
  for (uint32_t bits = 0x00800000; bits < 0x7f800000; bits += 0x00612345) {
    numbers.insert(numbers.end(), {std::bit_cast<float>(bits), -std::bit_cast<float>(bits)});
  }
  for (int k = -300; k <= 300; ++k) numbers.emplace_back(k * 0.037);
  const Tensor x = Tensor::of({std::ssize(numbers)}, numbers);
  for (const auto& [name, row] : unary_functions()) {
    const NumberReader expected(x.shape(), [&, f = row.reference](const Index& i) {
      return rounded(DType::kF32, f(x.at(i))).real;
    });
    // Three units in the last place, and subnormals may be flushed. Far left, gelu falls as
    // exp(-x^2 / 2), which multiplies the rounding error of the square by up to 88.
    const Tolerance tolerance{2e-37, (name == "gelu" ? 3 + 88 / 2 : 3) * 0x1p-23, true};
    Graph graph;
    const Value leaf = input(graph, "x", {DType::kF32, to_dims(x.shape())});
    const Program program{{leaf}, {row.build(leaf)}};
    for_each_target([&, what = name] {
      const Comparison comparison = compare(run_program(program, {x})[0], expected, tolerance);
      EXPECT_TRUE(comparison.agrees()) << what << ": " << to_string(comparison);
    });
  }
}

std::vector<double> apply_to(Function function, const std::vector<Tensor>& operands) {
  Graph graph;
  Values leaves;
  for (const Tensor& x : operands)
    leaves.push_back(input(graph, cat(leaves.size()), {x.dtype(), to_dims(x.shape())}));
  const Tensor y = run_program({leaves, {elementwise(function, leaves)}}, operands)[0];
  std::vector<double> results;
  for (const Index& index : Indices(y.shape())) results.push_back(y(index));
  return results;
}

TEST(ElementwiseOps, EveryTypeComparesAndChooses) {
  using enum Function;
  const Tensor mask = Tensor::of({3}, {1, 0, 1}, DType::kBool);
  for (const DType dtype : kNumberTypes) {
    SCOPED_TRACE(to_string(dtype));
    // The order of 1 and `odd` depends on whether the type has a sign.
    const Tensor odd = Tensor::full({}, -2, DType::kI8).cast(dtype);
    const double x = odd({});
    const Tensor a = Tensor::of({3}, {odd({}), 1, 5}, dtype);
    const Tensor b = Tensor::of({3}, {1, 1, 3}, dtype);
    EXPECT_THAT(apply_to(kLess, {a, b}), ElementsAre(x < 1, 0, 0));
    EXPECT_THAT(apply_to(kLessEqual, {a, b}), ElementsAre(x < 1, 1, 0));
    EXPECT_THAT(apply_to(kEqual, {a, b}), ElementsAre(0, 1, 0));
    EXPECT_THAT(apply_to(kMaximum, {a, b}), ElementsAre(std::max(x, 1.0), 1, 5));
    EXPECT_THAT(apply_to(kMinimum, {a, b}), ElementsAre(std::min(x, 1.0), 1, 3));
    EXPECT_THAT(apply_to(kAbs, {a}), ElementsAre(std::abs(x), 1, 5));
    EXPECT_THAT(apply_to(kRelu, {a}), ElementsAre(std::max(x, 0.0), 1, 5));
    EXPECT_THAT(apply_to(kFloor, {a}), ElementsAre(x, 1, 5));
    EXPECT_THAT(apply_to(kWhere, {mask, b, a}), ElementsAre(1, 1, 3));
    EXPECT_THAT(apply_to(kClamp, {a, b, Tensor::full({}, 4, dtype)}),
                ElementsAre(x < 0 ? 1 : 4, 1, 4));
  }
  const Tensor a = Tensor::of({2}, {NAN, 1});
  const Tensor b = Tensor::of({2}, {1, NAN});
  for_each_target([&] {
    EXPECT_THAT(apply_to(kMaximum, {a, b}), testing::Each(testing::IsNan()));
    EXPECT_THAT(apply_to(kMinimum, {a, b}), testing::Each(testing::IsNan()));
  });
}

TEST(ElementwiseOps, GradientsAreFiniteAtZeroAndSharedAtTies) {
  Graph graph;
  const Values x = {input(graph, "a", {DType::kF32, {2}}), input(graph, "b", {DType::kF32, {2}})};
  const Value ones = broadcast_to(scalar(graph, 1), {2});
  const std::vector<Tensor> inputs = {Tensor::of({2}, {0, 0}), Tensor::of({2}, {0, 2})};
  const auto power = run_program({x, differentiate(pow(x[0], x[1]), ones, x, add)}, inputs);
  EXPECT_THAT(power, testing::Each(Tensor::zeros({2})));
  EXPECT_THAT(run_program({x, differentiate(maximum(x[0], x[1]), ones, x, add)}, inputs),
              ElementsAre(Tensor::of({2}, {0.5, 0}), Tensor::of({2}, {0.5, 1})));
}

class ElementwiseFusion : public testing::Test {
 protected:
  /// The names of the instructions that are left.
  std::string fused(const Values& outputs) const {
    Schedule schedule = lower({{x_, y_}, outputs}, {});
    fuse_elementwise(schedule);
    remove_dead_instructions(schedule);
    std::vector<std::string_view> names;
    names.reserve(schedule.instructions.size());
    for (const Instruction& instruction : schedule.instructions)
      names.push_back(instruction.op->name());
    return join(names, " ");
  }

  Graph graph_;
  Value x_ = input(graph_, "x", {DType::kF32, {8, 8}});
  Value y_ = input(graph_, "y", x_.type());
};

TEST_F(ElementwiseFusion, MakesOnePassOfEachDirectionOfAnActivation) {
  const auto backward = [&](Value result) { return differentiate(result, y_, {&x_, 1}, add)[0]; };
  EXPECT_EQ(fused({relu(x_), backward(relu(x_))}), "relu less+where");
  EXPECT_EQ(fused({gelu(x_), backward(gelu(x_))}), "gelu gelu_slope+multiply");
  const Value swish = x_ * sigmoid(x_);
  EXPECT_THAT(fused({swish, backward(swish)}),
              testing::MatchesRegex("sigmoid.multiply sigmoid[a-z+]*"));
}

TEST_F(ElementwiseFusion, RepeatsOnlyWhatIsCheapAndThenNeedsNoMemory) {
  const Value mask = less(x_, y_);
  EXPECT_EQ(fused({where(mask, x_, y_), where(mask, y_, x_)}), "less+where less+where");
  const Value dear = sin(x_);
  EXPECT_EQ(fused({dear + y_, dear * y_}), "sin add multiply");
  const Value summed = abs(x_);
  EXPECT_EQ(fused({summed + y_, sum(summed, {0})}), "abs add sum");
  const Value small = exp(sum(x_, {1}));
  EXPECT_EQ(fused({small * y_}), "sum exp multiply");
}

TEST_F(ElementwiseFusion, KeepsNoOperandsAliveAcrossOtherWork) {
  const Value a = sum(x_, {0});
  const Value b = sum(y_, {0});
  const Value of_one = abs(a);
  const Value of_two = a * b;
  const Value later = sum(x_ * y_, {0});
  EXPECT_EQ(fused({of_one + later}), "sum multiply sum abs+add");
  EXPECT_EQ(fused({of_two + later}), "sum sum multiply multiply sum add");
}

TEST_F(ElementwiseFusion, LeavesTheUpdatePhaseApart) {
  const Value gradient = x_ * y_;
  graph_.set_origin({"", Phase::kUpdate});
  EXPECT_EQ(fused({x_ - gradient * 0.1}), "multiply multiply+subtract");
}

TEST_F(ElementwiseFusion, AnOutputOverwritesOnlyElementsOfItsOwnSize) {
  // The row sums take as many bytes as the booleans that they are broadcast to.
  const Value wide = input(graph_, "wide", {DType::kF32, {600, 4}});
  const Program program{{wide}, {less(sum(wide, {1}), wide)}};
  const Tensor numbers = random_tensor({600, 4}, 1);
  EXPECT_EQ(run_program(program, {numbers})[0], numbers.sum(1).less(numbers));
}

/// Shared values, masks and mixed types between ops that cannot be fused, and their gradients.
Program random_program(Graph& graph, Dice& dice) {
  const Values leaves = {input(graph, "a", {DType::kF32, {33, 33}}),
                         input(graph, "b", {DType::kF32, {33, 33}}),
                         input(graph, "c", {DType::kF32, {33}})};
  Values pool = leaves;
  for (int step = 2 + dice.below(25); step > 0; --step) {
    const Value a = dice.one_in(3) ? dice.pick(pool) : pool.back();
    const Value b = dice.pick(pool);
    const int kind = dice.below(9);
    if (kind == 0) pool.push_back(a + b);
    if (kind == 1) pool.push_back(a * b);
    if (kind == 2) pool.push_back(a - b * 0.5);
    if (kind == 3) pool.push_back(where(less(b, scalar_like(b, 0)), a, -a));
    if (kind == 4) pool.push_back(cast(cast(a, DType::kF16) * 3, DType::kF32));
    if (kind == 5) pool.push_back(mean(a, {-1}));
    if (kind > 5)
      pool.push_back(dice.pick(std::array<Value (*)(Value), 4>{relu, gelu, tanh, sigmoid})(a));
  }
  Program program{leaves, {pool.back() * 2, dice.pick(pool) * 2}};
  for (const Value gradient : differentiate(pool.back(), pool.back(), leaves, add)) {
    if (gradient) program.outputs.push_back(gradient * 2);
  }
  return program;
}

TEST_F(ElementwiseFusion, ChangesNoBitOfRandomPrograms) {
  const std::vector<Tensor> inputs = {random_tensor({33, 33}, 1), random_tensor({33, 33}, 2),
                                      random_tensor({33}, 3)};
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Dice dice(seed);
    Graph graph;
    const Program program = random_program(graph, dice);
    const std::vector<Tensor> plain = run_program(program, inputs, {1, false});
    const std::vector<Tensor> found = run_program(program, inputs, {2, true});
    for (size_t k = 0; k < plain.size(); ++k)
      ASSERT_TRUE(same_bits(found[k], plain[k])) << "seed " << seed << ", output " << k;
  }
}

}  // namespace
}  // namespace nntrainer::test
