#pragma once

#include <cstdint>
#include <string>

namespace nntrainer {

/// The bytes that a model holds for one task, all known before any is allocated.
struct MemoryUse {
  int64_t weights = 0;
  int64_t optimizer = 0;
  int64_t samples = 0;      // one batch, and what `Model::reserve_memory` adds
  int64_t plans = 0;        // an allowance for the graphs and lists of kernel calls
  int64_t runtime = 0;      // an allowance for code, stacks and fixed buffers
  int64_t activations = 0;  // with their gradients: the arena, less the scratch
  int64_t scratch = 0;      // of the kernel that needs most
  int64_t derived = 0;      // from the weights, such as packed matrices

  int64_t total() const {
    return weights + optimizer + samples + plans + runtime + activations + scratch + derived;
  }
};

/// Rounded up to KiB, as `memory_budget` takes it: "2048K".
std::string budget_text(int64_t bytes);

}  // namespace nntrainer
