#pragma once

#include <functional>
#include <memory>
#include <span>

#include "base/keys/properties.h"
#include "data/samples/batch.h"
#include "layers/network.h"
#include "model/memory.h"
#include "model/task.h"
#include "model/token_parts.h"

namespace nntrainer {

class Optimizer;
struct Profile;
struct StagedPlan;

using NetworkBuilder = std::function<Network(Mode)>;

/// Switches for tests.
struct Checks {
  bool plain_path = false;  // no simplification, fusion or work in place
  bool poison = false;      // NaN in every dead range of the arena
};

struct Evaluation {
  float loss;
  std::span<const Tensor> outputs;
};

/// A network with its weights, optimizer state and plans. It takes batches of any size: each new
/// shape is compiled on first use, and all plans share one arena. Repeating a shape allocates
/// nothing. Use it from one thread at a time.
class Model {
 public:
  /// What readers of samples may hold without reserving it.
  static constexpr int64_t kFreeSampleBytes = 512 << 10;

  /// Checks the whole description. No weight is allocated until it is needed.
  explicit Model(Description description, const Checks& checks = {});
  Model(Model&& other) noexcept;
  Model& operator=(Model&& other) noexcept;
  ~Model();

  const Description& description() const;
  /// The [model] section.
  const Properties& settings() const;
  /// In inference mode.
  const Network& network() const;
  /// A new one, for a caller to take apart. Without `simplify` its graph takes the plain path.
  Network build(Mode mode, bool simplify = true) const;
  /// Null for a model that only predicts.
  const Optimizer* optimizer() const;
  int64_t batch_size() const { return settings().integer("batch_size"); }
  int threads() const;

  /// The live storage of a parameter or an optimizer slot, in the kernels' layout.
  /// It gets its initial values on first use. To write to it after a run, ask for it again.
  const Tensor& tensor(const std::string& name);
  /// The same for reading alone. One that is `on_file` stays there.
  Tensor peek(const std::string& name);
  /// Not null while a frozen parameter is held by its file alone, so that a budget need not have
  /// room for it. Asking for its live storage ends that.
  std::shared_ptr<const FileTensor> on_file(const std::string& name) const;
  /// Ends that for all of these, or for none if the budget lacks the room.
  void keep_in_memory(std::vector<std::string> names);
  /// Like `tensor`, but leaves new storage unset, for a caller that will fill all of it.
  const Tensor& tensor_to_fill(const std::string& name);
  /// Marks a tensor as half written. The model refuses to run, or to give that tensor, until it has
  /// been filled again.
  void spoil(const std::string& name);
  bool is_spoilt(const std::string& name) const;

  /// Completed steps, which drive the learning rate, Adam's correction and dropout.
  int64_t step() const;
  void set_step(int64_t step);
  /// Zeroes the optimizer's slots and the step count.
  void reset_optimizer();

  /// Returns the loss before the update. Throws `Code::kDiverged` rather than store a number that
  /// is not finite. If a step fails once its updates have begun, the optimizer is reset and all
  /// that trains is spoilt.
  float train_step(const Batch& batch);
  // The outputs are views that hold until the model next runs or, under a budget, gives a tensor.
  Evaluation evaluate(const Batch& batch);
  std::span<const Tensor> predict(const Batch& batch);
  /// Of the last batch that a language model trained on or evaluated. Its loss is the mean over the
  /// scored tokens, or 0 if there are none, and its evaluation has no outputs.
  TokenCounts last_tokens() const;
  /// What a caller keeps from one call to the next, such as a cache of results. The model drops it
  /// before it runs, before a tensor may change, and when memory is asked for.
  std::shared_ptr<void>& memo();

  // These plan without allocating a tensor. Under a `memory_budget` that is too small, `plan` and
  // `memory` throw `Code::kOutOfMemory` and name the smallest that works, as running would.
  /// The reference holds until the model next runs or plans.
  const StagedPlan& plan(Task task, int64_t batch_size);
  MemoryUse memory(Task task, int64_t batch_size);
  /// For training, it covers validating too.
  int64_t smallest_budget(Task task, int64_t batch_size);
  /// Counts `bytes` more that the caller holds against the budget, or if negative, fewer.
  void reserve_memory(int64_t bytes);
  /// What the budget leaves for a caller to hold until the model next runs; vast without a budget.
  int64_t spare_memory();
  void require_spare_memory(int64_t bytes);
  /// Frees the arena, what is packed or cached, and the threads. The next run makes them again.
  void release_memory();
  /// What `plan` takes for a symbol besides the batch, such as a sequence length, in place of
  /// the network's typical extent.
  void expect_extent(const std::string& symbol, int64_t extent);

  /// From now on, adds each kernel's time to `profile`. Null stops that.
  void profile_into(Profile* profile);

  /// Changes settings, the optimizer or what trains, and keeps the tensors, their measurements and
  /// the step count.
  /// Throws, and changes nothing, if the parameters would differ in name or shape.
  void reconfigure(Description description);
  /// A model of another description, which shares the tensors that keep their name and shape.
  Model resized(Description description) const;
  /// A model that computes something else from the same parameters. The two share their tensors,
  /// step count, threads and arena, until either is reconfigured.
  Model variant(NetworkBuilder build) const;
  // Variants for a network that has a `head`.
  /// Its one output is the features.
  Model up_to_head() const;
  /// Its one input is the features.
  Model head_alone() const;

 private:
  class Impl;
  explicit Model(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

/// Counts memory against a model's budget while it lives.
class Reservation {
 public:
  Reservation(Model& model, int64_t bytes) : model_(model), bytes_(bytes) {
    model_.reserve_memory(bytes_);
  }
  ~Reservation() { model_.reserve_memory(-bytes_); }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

 private:
  Model& model_;
  int64_t bytes_;
};

}  // namespace nntrainer
