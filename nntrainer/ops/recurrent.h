#pragma once

#include <optional>

#include "ops/cell.h"

namespace nntrainer {

/// Cells that activate with tanh, sigmoid or ReLU run as one op, for any number of steps. Others
/// are unrolled, for at most this many.
inline constexpr int64_t kMaxUnrolledSteps = 1024;

struct RecurrentResult {
  Value sequence;  // [..., steps, units]: each state at the position of its input
  Value last;      // [..., 1, units]: the state that was made last
};

/// Runs `cell` over x, which is [..., steps, features], from a state of zeros. `mask` is absent or
/// shaped like the sequence, and multiplies each new hidden state. It gets no gradient.
RecurrentResult recurrent(const RecurrentCell& cell, Value x, bool reverse = false,
                          Value mask = {});

/// The state after each step of x, which is [steps, ..., features], in plain ops. Parts of `state`
/// that are absent start at zero. `adjust` may change each new state.
std::vector<CellState> unrolled_states(
    const RecurrentCell& cell, Value x, CellState state, bool reverse,
    const std::function<void(CellState& state, int64_t step)>& adjust);

struct RecurrentSettings {
  kernels::Cell cell;
  kernels::Squash state_squash, gate_squash;
  bool reverse;
  bool masked;
};

/// The settings, if `y` comes from the fused op. Its node reads the input's share of the gates as
/// [steps, ..., gates * units], the state's weight, for kGru the candidate's part of the state's
/// bias, and any mask. Output 1 is the sequence and output 2 the last state, both with steps first.
std::optional<RecurrentSettings> recurrent_settings(Value y);

}  // namespace nntrainer
