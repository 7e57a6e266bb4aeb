#pragma once

#include <optional>

#include "compiler/staging.h"
#include "runtime/executor.h"

namespace nntrainer {

/// A staged plan tied to memory: it takes a whole batch, however that is then split.
class Runner {
 public:
  /// `plan` must outlive the runner. `arena` has at least `plan.arena_bytes` bytes.
  Runner(const StagedPlan& plan, const Tensor& arena, const Executor::FindState& find_state);

  /// Allocates nothing. The outputs are views that hold until the arena is next used.
  std::span<const Tensor> run(std::span<const Tensor> inputs, ThreadPool& pool,
                              const RunOptions& options);

 private:
  void run_parts(std::span<const Tensor> inputs, ThreadPool& pool, RunOptions options);

  const StagedPlan& plan_;
  std::vector<Tensor> joined_;
  std::optional<Executor> part_;
  std::optional<Executor> remainder_;
  std::optional<Executor> last_;
  std::vector<Tensor> inputs_;
  Tensor share_ = Tensor::zeros({});
};

}  // namespace nntrainer
