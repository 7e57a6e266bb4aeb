#pragma once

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
};

struct CompileOptions {
  int threads = 1;  // sizes the scratch, and changes nothing else
  /// False gives the plain path, which tests compare with: no fusion, no early updates and
  /// no operation in place.
  bool optimize = true;
};

/// Binds shapes, fuses, orders, places and verifies. It allocates no tensor.
Plan compile(const Program& program, const Bindings& bindings, const CompileOptions& options);

}  // namespace nntrainer
