#pragma once

#include <optional>
#include <vector>

#include "compiler/schedule.h"

namespace nntrainer {

/// A range of the arena, taken from step `first` through step `last`.
struct Buffer {
  int64_t bytes;
  int first;
  int last;
  int64_t offset = 0;
};

/// What runs for the instruction at the same position. A view has no `kernel.run`.
struct Step {
  Kernel kernel;
  int scratch_buffer = kNone;  // the shared part, then one part for each thread
};

/// A fixed list of kernel calls over one block of memory.
struct Plan {
  Schedule schedule;
  std::vector<Step> steps;
  std::vector<Buffer> buffers;
  std::vector<ValueId> root;   // by value: the one whose bytes it is a view of, or itself
  std::vector<int> buffer_of;  // by root value; kNone outside the arena
  int64_t arena_bytes = 0;
  int threads = 1;

  /// A guess at the time of a run, which ranks plans.
  double cost() const;
};

struct CompileOptions {
  int threads = 1;  // sizes the scratch, and changes nothing else
  /// False gives the plain path, which tests compare with: no fusion, no early updates and
  /// no operation in place.
  bool optimize = true;
  bool frugal = false;  // as in Signature
};

/// Binds shapes, fuses and orders a program, and then makes plans for it: placed and verified.
/// It allocates no tensor. All its plans give the same bits.
class Planner {
 public:
  Planner(const Program& program, const Bindings& bindings, const CompileOptions& options);

  /// Spends no memory that is free to save.
  Plan fastest() const;
  /// Recomputes as little as it can to keep the arena within `limit` bytes.
  std::optional<Plan> within(int64_t limit) const;
  Plan smallest() const;

 private:
  Plan finish(Plan plan) const;

  Plan draft_;  // has steps, but no stores or buffers
  bool optimize_;
};

inline Plan compile(const Program& program, const Bindings& bindings,
                    const CompileOptions& options) {
  return Planner(program, bindings, options).fastest();
}

}  // namespace nntrainer
