#include "ops/cell.h"

#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

/// `count` blocks of columns from block `first`. Absent if `x` is.
Value gates(const RecurrentCell& cell, Value x, int first, int count = 1) {
  return x ? slice(x, -1, first * cell.units(), count * cell.units()) : x;
}

Value state_share(const RecurrentCell& cell, Value hidden) {
  return linear(hidden, cell.state_weight, cell.state_bias);
}

CellState lstm_step(const RecurrentCell& cell, Value share, const CellState& previous) {
  const Value sums = share + state_share(cell, previous.hidden);
  const Value input = cell.gate_activation(gates(cell, sums, 0));
  const Value forget = cell.gate_activation(gates(cell, sums, 1));
  const Value candidate = cell.state_activation(gates(cell, sums, 2));
  const Value output = cell.gate_activation(gates(cell, sums, 3));
  const Value memory = forget * previous.memory + input * candidate;
  return {output * cell.state_activation(memory), memory};
}

Value gru_step(const RecurrentCell& cell, Value share, Value hidden) {
  const auto product = [&](Value state, int first, int count) {
    return linear(state, gates(cell, cell.state_weight, first, count),
                  gates(cell, cell.state_bias, first, count));
  };
  const Value sums = gates(cell, share, 0, 2) + product(hidden, 0, 2);
  const Value reset = cell.gate_activation(gates(cell, sums, 0));
  const Value update = cell.gate_activation(gates(cell, sums, 1));
  const Value recalled = cell.kind == kernels::Cell::kGru ? reset * product(hidden, 2, 1)
                                                          : product(reset * hidden, 2, 1);
  const Value candidate = cell.state_activation(gates(cell, share, 2) + recalled);
  return update * hidden + (1 - update) * candidate;
}

}  // namespace

Value input_share(const RecurrentCell& cell, Value x) {
  return linear(x, cell.input_weight, cell.input_bias);
}

CellState cell_step(const RecurrentCell& cell, Value input_share, const CellState& previous) {
  if (cell.kind == kernels::Cell::kRnn)
    return {cell.state_activation(input_share + state_share(cell, previous.hidden))};
  if (cell.kind == kernels::Cell::kLstm) return lstm_step(cell, input_share, previous);
  return {gru_step(cell, input_share, previous.hidden)};
}

}  // namespace nntrainer
