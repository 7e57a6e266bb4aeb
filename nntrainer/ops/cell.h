#pragma once

#include <functional>

#include "graph/graph.h"
#include "kernels/sequence/recurrent.h"

namespace nntrainer {

/// A recurrent cell and its weights. Gates are blocks of columns, in the order that `kind` gives.
struct RecurrentCell {
  kernels::Cell kind;
  std::function<Value(Value)> state_activation;
  std::function<Value(Value)> gate_activation;  // not used by kRnn
  Value input_weight;                           // [features, gates * units]
  Value state_weight;                           // [units, gates * units]
  Value input_bias{};                           // either may be absent
  Value state_bias{};

  const Dim& units() const { return state_weight.dim(0); }
};

struct CellState {
  Value hidden;
  Value memory{};  // an LSTM's cell state
};

/// x input_weight + input_bias: the part of a step that does not depend on the state.
Value input_share(const RecurrentCell& cell, Value x);

/// One step in plain ops, along the last axis.
CellState cell_step(const RecurrentCell& cell, Value input_share, const CellState& previous);

}  // namespace nntrainer
