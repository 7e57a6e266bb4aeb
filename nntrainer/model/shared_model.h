#pragma once

#include <map>
#include <optional>

#include "model/budget.h"
#include "model/derived_states.h"
#include "model/model.h"
#include "model/plan_cache.h"
#include "optimizers/optimizer.h"

namespace nntrainer {

/// What a model has in common with its variants: its settings, its tensors and the count of the
/// memory that they hold.
struct SharedModel {
  SharedModel(Description source, const Checks& test_checks);

  Network build(Mode mode, bool simplify, std::string_view head = {}) const;
  /// Takes the network's parameters and files as the model's own.
  void declare(const Network& network);
  void count_training_nodes(int nodes);
  void reset_optimizer(const Network& network);

  /// All but the arena and the derived states.
  MemoryUse held(bool training, int64_t batch_bytes = 0) const;
  /// Also the derived states.
  void free_arena();
  /// Before anything else grows, so that the two together stay within a budget.
  void give_up_arena();
  /// Gives the plan its arena and its states. `limit` is for the arena and the derived states.
  void tie_to_memory(PlanCache::Entry& entry, int64_t limit);

  void require_files_unchanged() const;
  /// A graph from one file must not get the weights of another.
  void require_same_files(const Network& network) const;

  Description description;
  Properties settings;
  Checks checks;
  int threads;
  uint64_t seed;
  std::optional<Optimizer> optimizer;
  Budget budget;
  bool bounded = settings.has("memory_budget");
  const MixedPrecision* mixed = nullptr;
  StateStore states;
  std::vector<InputFile> files;  // that the states come from
  int64_t step = 0;
  int64_t constant_bytes = 0;
  int64_t slot_bytes = 0;
  int64_t plan_bytes = 0;
  int64_t reserved_bytes = 0;
  bool trains = false;  // once it does, the optimizer's slots count for every task
  std::map<std::string, int64_t> expected_extents;
  Arena arena;
  DerivedStates derived;
  /// Rises when a parameter leaves its file, which outdates the plans.
  int64_t plan_generation = 0;
  bool is_packed_ahead = false;  // whether `derived` may hold what only inference has a use for
  /// Parameters whose live storage a caller has had, and so may change unseen.
  std::set<std::string> lent;
  std::optional<ThreadPool> pool;
  Profile* profile = nullptr;
};

}  // namespace nntrainer
