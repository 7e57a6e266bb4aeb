#include "ops/recurrent.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "graph/leaf.h"
#include "ops/elementwise.h"
#include "ops/shape.h"
#include "support/op_case.h"

namespace nntrainer::test {
namespace {

using kernels::Cell;
using Row = std::vector<double>;

struct Activation {
  Value (*op)(Value);
  double (*reference)(double);
};

const Activation kTanh{tanh, [](double x) { return std::tanh(x); }};
const Activation kSigmoid{sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }};
const Activation kRelu{relu, [](double x) { return std::max(x, 0.0); }};
const Activation kSine{sin, [](double x) { return std::sin(x); }};

enum class Result { kSequence, kLast, kBoth };

struct Variant {
  Cell cell;
  int64_t samples, steps, units;
  Result result = Result::kSequence;
  bool reverse = false;
  bool masked = false;
  int biases = 2;
  Activation state = kTanh;
  Activation gate = kSigmoid;
};

constexpr int64_t kFeatures = 3;

/// x times the weight, plus the bias if `inputs` has it.
Row affine(const Row& x, const Arrays& inputs, size_t weight, size_t bias) {
  Row y = bias < inputs.size() ? inputs[bias].values : Row(inputs[weight].shape[1]);
  const double* w = inputs[weight].values.data();
  for (const double factor : x) {
    for (double *to = y.data(), *end = to + y.size(); to < end; ++to) *to += factor * *w++;
  }
  return y;
}

/// `inputs` holds x, the two weights and the biases.
void reference_step(const Variant& v, const Arrays& inputs, const Row& x, Row& h, Row& c) {
  const int64_t n = v.units;
  const Row a = affine(x, inputs, 1, 3);
  Row b = affine(h, inputs, 2, 4);
  const auto gate = [&](int64_t i) { return v.gate.reference(a[i] + b[i]); };
  if (v.cell == Cell::kGruResetBefore) {
    Row reset = h;
    for (int64_t i = 0; i < n; ++i) reset[i] *= gate(i);
    std::copy_n(affine(reset, inputs, 2, 4).begin() + 2 * n, n, b.begin() + 2 * n);
  }
  for (int64_t i = 0; i < n; ++i) {
    if (v.cell == Cell::kRnn) {
      h[i] = v.state.reference(a[i] + b[i]);
    } else if (v.cell == Cell::kLstm) {
      c[i] = gate(n + i) * c[i] + gate(i) * v.state.reference(a[2 * n + i] + b[2 * n + i]);
      h[i] = gate(3 * n + i) * v.state.reference(c[i]);
    } else {
      const double recalled = (v.cell == Cell::kGru ? gate(i) : 1) * b[2 * n + i];
      h[i] = gate(n + i) * h[i] + (1 - gate(n + i)) * v.state.reference(a[2 * n + i] + recalled);
    }
  }
}

Tensor mask_of(const Variant& v) { return random_tensor({v.samples, v.steps, v.units}, 7, 0, 2); }

Array reference(const Variant& v, const Arrays& inputs) {
  const Array mask(mask_of(v));
  Array states(Shape{v.samples, v.steps, v.units});
  for (int64_t sample = 0; sample < v.samples; ++sample) {
    Row h(v.units);
    Row c(v.units);
    for (int64_t done = 0; done < v.steps; ++done) {
      const int64_t row = sample * v.steps + (v.reverse ? v.steps - 1 - done : done);
      const auto x = inputs[0].values.begin() + row * kFeatures;
      reference_step(v, inputs, {x, x + kFeatures}, h, c);
      for (int64_t i = 0; i < v.units; ++i)
        states.values[row * v.units + i] = h[i] *= v.masked ? mask.values[row * v.units + i] : 1;
    }
  }
  if (v.result == Result::kSequence) return states;
  const bool both = v.result == Result::kBoth;
  return generate({v.samples, both ? v.steps : 1, v.units}, [&](const Index& i) {
    return states[{i[0], v.reverse ? 0 : v.steps - 1, i[2]}] + (both ? states[i] : 0);
  });
}

Value build(const Variant& v, Values x) {
  x.resize(5);
  const RecurrentResult result =
      recurrent({v.cell, v.state.op, v.gate.op, x[1], x[2], x[3], x[4]}, x[0], v.reverse,
                v.masked ? constant(x[0].graph(), mask_of(v)) : Value());
  if (v.result == Result::kBoth) return result.sequence + result.last;
  return v.result == Result::kLast ? result.last : result.sequence;
}

OpCase recurrent_case(const Variant& v) {
  const int64_t columns = kernels::gate_count(v.cell) * v.units;
  std::vector<Shape> inputs = {
      {v.samples, v.steps, kFeatures}, {kFeatures, columns}, {v.units, columns}};
  inputs.resize(3 + v.biases, {columns});
  // Larger weights would make wide layers chaotic, so that rounding errors grow from step to step.
  const float bound = v.units > 20 ? 0.25F : 1;
  return {cat("cell ", static_cast<int>(v.cell), " on ", Shape{v.samples, v.steps, v.units}),
          inputs,
          [=](const Values& x) { return build(v, x); },
          [=](const Arrays& x) { return reference(v, x); },
          -bound,
          bound};
}

TEST(RecurrentOps, MatchTheReference) {
  std::vector<OpCase> cases;
  for (const Cell cell : {Cell::kRnn, Cell::kLstm, Cell::kGru, Cell::kGruResetBefore}) {
    for (const Variant& variant : std::vector<Variant>{
             {cell, 1, 1, 1},
             {cell, 7, 3, 17, Result::kLast, false, false, 1},
             {cell, 2, 3, 5, Result::kBoth, true, true},
             {cell, 3, 2, 67, Result::kSequence, true, false, 0},
             {cell, 2, 2, 4, Result::kSequence, false, true, 2, kRelu, kTanh},
             {cell, 2, 3, 3, Result::kLast, true, true, 2, kSine},
         }) {
      cases.push_back(recurrent_case(variant));
    }
  }
  check_ops(cases);
}

TEST(RecurrentOps, ShareWideStepsAndLargeBatchesAmongThreads) {
  check_ops({recurrent_case({Cell::kLstm, 1, 2, 130}),
             recurrent_case({Cell::kGruResetBefore, 1, 2, 150}),
             recurrent_case({Cell::kGru, 101, 2, 2})});
}

TEST(RecurrentOps, RunForASymbolicLengthAndPassNanOn) {
  Graph graph;
  const Variant variant{Cell::kLstm, 2, 4, 5};
  std::vector<Tensor> tensors;
  Values x;
  for (const Shape& shape : recurrent_case(variant).inputs) {
    Dims dims = to_dims(shape);
    if (x.empty()) dims[1] = Dim::symbol("length");
    x.push_back(input(graph, cat("x", x.size()), {DType::kF32, dims}));
    tensors.push_back(random_tensor(shape, x.size()));
  }
  const Program program{x, {build(variant, x)}};
  const auto run = [&] { return run_program(program, tensors, {}, {{"length", 4}})[0]; };
  expect_close(run(), reference(variant, Arrays(tensors.begin(), tensors.end())), 2e-5);

  tensors[0].data()[kFeatures] = std::numeric_limits<float>::quiet_NaN();
  const Array spoiled(run());
  for_indices(spoiled.shape,
              [&](const Index& i) { EXPECT_EQ(std::isnan(spoiled[i]), i[0] == 0 && i[1] > 0); });

  const RecurrentCell unrolled{Cell::kLstm, kSine.op, kSigmoid.op, x[1], x[2]};
  EXPECT_NE(error_of([&] { recurrent(unrolled, x[0]); }).find("fixed number of steps"),
            std::string::npos);
}

}  // namespace
}  // namespace nntrainer::test
