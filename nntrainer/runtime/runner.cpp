#include "runtime/runner.h"

#include <algorithm>
#include <cstring>
#include <map>

namespace nntrainer {

Runner::Runner(const StagedPlan& plan, const Tensor& arena, const Executor::FindState& find_state)
    : plan_(plan) {
  const Tensor shared = arena.slice(0, plan.joined_bytes, plan.arena_bytes - plan.joined_bytes);
  last_.emplace(plan.last, shared, find_state);
  if (!plan.parts) return;

  std::map<std::string, Tensor> sums;
  int64_t offset = 0;
  for (const BoundType& type : plan.parts->joined) {
    joined_.push_back(arena.view_bytes(offset, type.shape, type.dtype));
    sums[sum_state_name(joined_.size() - 1)] = joined_.back();
    offset += round_up(type.bytes(), kAlignment);
  }
  const Executor::FindState find_sum_or_state = [&](const std::string& name,
                                                    const BoundType& type) {
    return sums.contains(name) ? sums[name] : find_state(name, type);
  };
  part_.emplace(plan.parts->plan, shared, find_sum_or_state);
  if (plan.parts->remainder) remainder_.emplace(*plan.parts->remainder, shared, find_sum_or_state);
  inputs_.reserve(plan.last.schedule.inputs.size() + 1);
}

std::span<const Tensor> Runner::run(std::span<const Tensor> inputs, ThreadPool& pool,
                                    const RunOptions& options) {
  if (plan_.parts) {
    last_->check_inputs(inputs);
    run_parts(inputs, pool, options);
    inputs_.assign(inputs.begin(), inputs.end());
    inputs_.insert(inputs_.end(), joined_.begin(), joined_.end());
    inputs = inputs_;
  }
  last_->run(inputs, pool, options);
  return last_->outputs();
}

void Runner::run_parts(std::span<const Tensor> inputs, ThreadPool& pool, RunOptions options) {
  const PartStage& stage = *plan_.parts;
  options.changed_state = nullptr;  // the only states that parts write are the sums
  const bool averages = stage.join == BatchSplit::Join::kAverage;
  if (averages) {
    for (const Tensor& sum : joined_) std::memset(sum.raw(), 0, sum.bytes());
  }
  for (int64_t first = 0; first < stage.batch; first += stage.part) {
    const int64_t samples = std::min(stage.part, stage.batch - first);
    inputs_.clear();
    for (size_t k = 0; k < inputs.size(); ++k)
      inputs_.push_back(stage.sliced[k] ? inputs[k].slice(0, first, samples) : inputs[k]);
    if (averages) {
      *share_.data() = static_cast<float>(samples) / static_cast<float>(stage.batch);
      inputs_.push_back(share_);
    }
    Executor& executor = samples == stage.part ? *part_ : *remainder_;
    options.first_sample = first;
    executor.run(inputs_, pool, options);
    for (size_t k = 0; k < executor.outputs().size(); ++k) {
      const int64_t rows = joined_[k].shape()[0] / stage.batch;
      joined_[k].slice(0, first * rows, samples * rows).assign(executor.outputs()[k]);
    }
  }
}

}  // namespace nntrainer
