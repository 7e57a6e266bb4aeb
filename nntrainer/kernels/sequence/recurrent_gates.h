#pragma once

#include "kernels/sequence/recurrent.h"

namespace nntrainer::kernels {

// The vector code under recurrent.h: all that a cell does between its matrix products.

/// Some units of some samples at one step. Each pointer is at the tile's first element. Rows are
/// `units` apart, except for those of `gates`, which hold a block of `units` for each gate.
struct CellTile {
  Squash state_squash, gate_squash;
  int64_t rows, width;
  int64_t units, gate_stride;
  float* gates;
  float* hidden;
  float* memory;
  const float* previous_hidden;
  const float* previous_memory;
  const float* mask;  // may be null

  // For the backward pass only.
  const float* dy = nullptr;  // from the sequence's readers; may be null
  float* dh = nullptr;        // from later steps on entry; on exit, what bypasses the product
  float* dc = nullptr;        // the same for an LSTM's cell state
  float* spare = nullptr;
};

using GateFunction = void (*)(const CellTile& tile);

/// A step has one stage, or two where a second product depends on the first. The backward pass
/// takes them in the other order.
struct CellStages {
  int count;
  GateFunction forward[2];
  GateFunction backward[2];
};

/// For this processor.
CellStages cell_stages(Cell cell);

}  // namespace nntrainer::kernels
