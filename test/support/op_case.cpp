#include "support/op_case.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "base/random.h"
#include "compiler/passes/passes.h"
#include "graph/differentiate.h"
#include "ops/elementwise.h"
#include "runtime/executor.h"

namespace nntrainer::test {
namespace {

/// The derivative of sum(result * seed) along one direction in one input.
struct Probe {
  size_t input;
  Array direction;
  double slope;
};

double dot(const Array& a, const Array& b) {
  return std::inner_product(a.values.begin(), a.values.end(), b.values.begin(), 0.0);
}

/// A dense direction touches every element of a gradient at the price of two reference runs.
std::vector<Probe> make_probes(const OpCase& row, const Arrays& inputs, const Array& seed) {
  constexpr double kStep = 1e-7;  // small enough that hardly any ReLU changes side
  constexpr int kProbesPerInput = 2;
  std::vector<Probe> probes;
  for (size_t k = 0; k < inputs.size(); ++k) {
    for (int probe = 0; probe < kProbesPerInput; ++probe) {
      const Array direction(random_tensor(inputs[k].shape, 1000 + 10 * k + probe));
      const auto moved = [&](double step) {
        Arrays shifted = inputs;
        for (size_t i = 0; i < direction.values.size(); ++i)
          shifted[k].values[i] += step * direction.values[i];
        return dot(row.reference(shifted), seed);
      };
      probes.push_back({k, direction, (moved(kStep) - moved(-kStep)) / (2 * kStep)});
    }
  }
  return probes;
}

/// (inputs, seed) to (result, the gradient of each input).
Program with_gradients(Graph& graph, const OpCase& row) {
  Values leaves;
  for (const Shape& shape : row.inputs)
    leaves.push_back(input(graph, cat("x", leaves.size()), {DType::kF32, to_dims(shape)}));
  const Value result = fuse_forward(Values{row.build(leaves)}).front();
  Program program{leaves, {result}};
  program.inputs.push_back(input(graph, "seed", result.type()));
  const Values gradients = differentiate(result, program.inputs.back(), leaves, add);
  for (size_t k = 0; k < leaves.size(); ++k)
    program.outputs.push_back(gradients[k] ? gradients[k] : leaves[k] * 0.0);
  return program;
}

void check_op(const OpCase& row) {
  std::vector<Tensor> tensors;
  Arrays arrays;
  for (const Shape& shape : row.inputs) {
    tensors.push_back(random_tensor(shape, tensors.size() + 1, row.low, row.high));
    arrays.emplace_back(tensors.back());
  }
  const Array expected = row.reference(arrays);
  tensors.push_back(random_tensor(expected.shape, 99));
  const std::vector<Probe> probes = make_probes(row, arrays, Array(tensors.back()));

  const auto check_path = [&](bool optimize) {
    SCOPED_TRACE(optimize ? "optimised" : "plain path");
    Graph graph(optimize);
    const Program program = with_gradients(graph, row);
    const std::vector<Tensor> found = run_program(program, tensors, {1, optimize});
    expect_close(found[0], expected, row.tolerance, "result");
    for (const Probe& probe : probes) {
      // Independent errors of relative size t in a gradient move the slope by about t * its norm.
      const Array gradient(found[probe.input + 1]);
      const double norm = std::max(std::sqrt(dot(gradient, gradient)), 0.1);
      EXPECT_NEAR(dot(gradient, probe.direction), probe.slope, row.tolerance * norm)
          << "gradient " << probe.input;
    }
    for (int threads = 2; optimize && threads <= 3; ++threads) {
      const std::vector<Tensor> again = run_program(program, tensors, {threads, optimize});
      for (size_t k = 0; k < found.size(); ++k)
        EXPECT_TRUE(same_bits(found[k], again[k])) << threads << " threads, output " << k;
    }
  };
  for_each_target([&] {
    check_path(true);
    check_path(false);
  });
}

}  // namespace

void check_ops(const std::vector<OpCase>& cases) {
  for (const OpCase& row : cases) {
    SCOPED_TRACE(row.name);
    check_op(row);
  }
}

std::vector<Tensor> run_program(const Program& program, const std::vector<Tensor>& inputs,
                                const CompileOptions& options, const Bindings& bindings) {
  const Plan plan = compile(program, bindings, options);
  Executor executor(plan, Tensor::uninitialized({plan.arena_bytes}, DType::kU8), nullptr);

  ThreadPool pool(options.threads);
  EXPECT_EQ(count_allocations([&] { executor.run(inputs, pool, {.poison = true}); }), 0);
  std::vector<Tensor> outputs;
  for (const Tensor& output : executor.outputs()) outputs.push_back(output.clone());
  return outputs;
}

}  // namespace nntrainer::test
