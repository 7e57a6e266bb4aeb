#pragma once

#include <vector>

#include "compiler/plan/schedule.h"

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

}  // namespace nntrainer
