#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/planner.h"
#include "support/reference.h"

namespace nntrainer::test {

/// One row of an op table.
struct OpCase {
  std::string name;
  std::vector<Shape> inputs;
  std::function<Value(const Values&)> build;
  std::function<Array(const Arrays&)> reference;
  float low = -1;  // inputs are uniform in [low, high)
  float high = 1;
  /// Relative to the largest expected magnitude. About 170 float32 epsilons: room for sums of
  /// thousands of terms, whose error grows as the root of their number.
  double tolerance = 2e-5;
};

/// For each row, on each Highway target, optimised and on the plain path, with dead memory
/// poisoned: the result matches the reference, each input's gradient matches the reference's
/// central differences, one to three threads give the same bits, and a run allocates nothing.
void check_ops(const std::vector<OpCase>& cases);

/// Compiles and runs a program that has no states. Returns copies of its outputs.
std::vector<Tensor> run_program(const Program& program, const std::vector<Tensor>& inputs,
                                const CompileOptions& options = {}, const Bindings& bindings = {});

}  // namespace nntrainer::test
