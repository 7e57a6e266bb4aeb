#pragma once

#include <functional>
#include <span>
#include <vector>

#include "compiler/plan/plan.h"
#include "runtime/profile.h"

namespace nntrainer {

struct RunOptions {
  int64_t first_sample = 0;    // as in Call
  Profile* profile = nullptr;  // to add to; that allocates
  /// Fills each buffer with NaN before and after its lifetime, so that a kernel that reads what it
  /// should not spoils the result. For tests.
  bool poison = false;
  bool* changed_state = nullptr;  // set before the first kernel that writes a state
};

/// A plan tied to memory. Several executors may share an arena if they take turns.
class Executor {
 public:
  using FindState = std::function<Tensor(const std::string& name, const BoundType& type)>;

  /// `plan` must outlive the executor. `arena` has at least `plan.arena_bytes` bytes.
  Executor(const Plan& plan, const Tensor& arena, const FindState& find_state);

  /// Reads `inputs` where they are. Allocates nothing.
  void run(std::span<const Tensor> inputs, ThreadPool& pool, const RunOptions& options = {});

  /// Throws unless `inputs` suit the first inputs of the plan.
  void check_inputs(std::span<const Tensor> inputs) const;

  /// Views that hold until the arena is next used.
  std::span<const Tensor> outputs() const { return outputs_; }

 private:
  /// An operand or output that is a view of one of the run's inputs.
  struct InputView {
    Tensor* tensor;
    int input;
    BoundType type;
  };

  void run_step(int position, std::span<const Tensor> operands, ThreadPool& pool,
                const RunOptions& options);
  void profile_step(int position, const Call& call, Profile& profile) const;
  void poison(int Buffer::* boundary, int position);

  const Plan& plan_;
  Tensor arena_;
  std::vector<Tensor> operands_;  // the inputs and then the outputs of each step that runs
  std::vector<Tensor> outputs_;
  std::vector<InputView> input_views_;
  int first_update_ = kNone;  // the position of that kernel
};

}  // namespace nntrainer
