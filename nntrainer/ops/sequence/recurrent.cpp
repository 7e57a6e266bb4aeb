#include "ops/recurrent.h"

#include <algorithm>

#include "graph/op.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

using kernels::Cell;
using kernels::Squash;

std::string to_string(const RecurrentSettings& s) {
  return cat(static_cast<int>(s.cell), static_cast<int>(s.state_squash),
             static_cast<int>(s.gate_squash), int{s.reverse}, int{s.masked});
}

bool has_memory(const RecurrentSettings& s) { return s.cell != Cell::kRnn; }

kernels::Recurrence recurrence(const RecurrentSettings& s, const Signature& signature) {
  const Shape& gates = signature.in(0);
  if (gates[0] == 0) throw invalid("a recurrent layer got a sequence of no steps");
  return {s.cell,
          s.state_squash,
          s.gate_squash,
          s.reverse,
          gates[0],
          gates.count(1, gates.rank() - 1),
          signature.in(1)[0],
          signature.narrow};
}

int64_t product_flops(const kernels::Recurrence& r) {
  return 2 * r.steps * r.samples * r.units * r.units * kernels::gate_count(r.cell);
}

/// For kernels that work in place, when the planner has kept the input.
float* take_over(const Call& call, int input, int output) {
  if (call.in(input) != call.out(output))
    std::copy_n(call.in(input), call.inputs[input].count(), call.out(output));
  return call.out(output);
}

/// Which of the optional operands a gradient op has.
struct Flows {
  bool sequence, last, weight;
};

/// Inputs: the gates, the weight, the sequence, then those that exist of the memory, the mask and
/// the gradients of the sequence and the last state. Outputs: the gradients of the input's share,
/// for kGru of the state's share of the candidate, and if asked of the weight.
class RecurrentGradient final : public Op {
 public:
  RecurrentGradient(const RecurrentSettings& settings, const Flows& flows)
      : settings_(settings), flows_(flows) {}
  std::string_view name() const override { return "recurrent_gradient"; }
  std::string attributes() const override {
    return cat(to_string(settings_), int{flows_.sequence}, int{flows_.last}, int{flows_.weight});
  }
  bool can_overwrite(int input, int output) const override {
    return (input == 0 && output == 0) || (is_gru() && input == kMemory && output == 1);
  }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    std::vector<Type> types = {inputs[0]};
    if (is_gru()) types.push_back(inputs[kMemory]);
    if (flows_.weight) types.push_back(inputs[1]);
    return types;
  }

  Kernel prepare(const Signature& signature) const override {
    const kernels::Recurrence shape = recurrence(settings_, signature);
    const auto run = [this, shape](const Call& call) {
      int next = kMemory;
      const auto take = [&](bool exists) { return exists ? call.inputs[next++].data() : nullptr; };
      float* memory = take(has_memory(settings_));
      const float* mask = take(settings_.masked);
      const kernels::RecurrentGradients gradients{
          take(flows_.sequence), take(flows_.last),
          flows_.weight ? call.outputs.back().data() : nullptr};
      kernels::recurrent_gradient(shape,
                                  {call.in(1), mask, take_over(call, 0, 0), call.inputs[2].data(),
                                   is_gru() ? take_over(call, kMemory, 1) : memory},
                                  gradients, call.workspace);
    };
    return {run, kernels::recurrent_gradient_scratch(shape),
            (flows_.weight ? 2 : 1) * product_flops(shape)};
  }

 private:
  static constexpr int kMemory = 3;

  bool is_gru() const { return settings_.cell == Cell::kGru; }

  RecurrentSettings settings_;
  Flows flows_;
};

/// See `recurrent_settings` for the operands. The gates and the memory serve the backward pass.
class Recurrent final : public Op {
 public:
  enum Output { kGates, kSequence, kLast, kMemory };

  explicit Recurrent(const RecurrentSettings& settings) : settings_(settings) {}
  const RecurrentSettings& settings() const { return settings_; }
  std::string_view name() const override { return "recurrent"; }
  std::string attributes() const override { return to_string(settings_); }
  bool can_overwrite(int input, int output) const override {
    return input == 0 && output == kGates;
  }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    Type sequence = inputs[0];
    sequence.dims.back() = inputs[1].dim(0);
    Type last = sequence;
    last.dims.front() = 1;
    std::vector<Type> types = {inputs[0], sequence, last};
    if (has_memory(settings_)) types.push_back(sequence);
    return types;
  }

  Values gradient(const Backward& b) const override {
    Values inputs = {b.y(kGates), b.x(1), b.y(kSequence)};
    if (has_memory(settings_)) inputs.push_back(b.y(kMemory));
    if (settings_.masked) inputs.push_back(b.node.inputs.back());
    const Flows flows{static_cast<bool>(b.dy(kSequence)), static_cast<bool>(b.dy(kLast)),
                      b.wanted[1]};
    if (flows.sequence) inputs.push_back(b.dy(kSequence));
    if (flows.last) inputs.push_back(b.dy(kLast));
    const Values found = emit<RecurrentGradient>(inputs, settings_, flows).outputs();
    return {found.front(), flows.weight ? found.back() : Value(),
            settings_.cell == Cell::kGru ? sum_to(found[1], b.x(2).dims()) : Value()};
  }

  Kernel prepare(const Signature& signature) const override {
    const kernels::Recurrence shape = recurrence(settings_, signature);
    const auto run = [this, shape](const Call& call) {
      const kernels::RecurrentOperands operands{
          call.in(1), settings_.masked ? call.inputs.back().data() : nullptr,
          take_over(call, 0, kGates), call.out(kSequence),
          has_memory(settings_) ? call.out(kMemory) : nullptr};
      kernels::recurrent(shape, operands, shape.cell == Cell::kGru ? call.in(2) : nullptr,
                         call.out(kLast), call.workspace);
    };
    return {run, kernels::recurrent_scratch(shape), product_flops(shape)};
  }

 private:
  RecurrentSettings settings_;
};

/// Which of the kernels' activations this is, found by applying it to `probe`.
std::optional<Squash> as_squash(const std::function<Value(Value)>& activation, Value probe) {
  const Value y = activation(probe);
  if (y == tanh(probe)) return Squash::kTanh;
  if (y == sigmoid(probe)) return Squash::kSigmoid;
  if (y == relu(probe)) return Squash::kRelu;
  return std::nullopt;
}

bool can_unroll(const Dim& steps) {
  return steps.is_constant() && steps.value() >= 1 && steps.value() <= kMaxUnrolledSteps;
}

std::optional<RecurrentSettings> fused_settings(const RecurrentCell& cell, Value x, bool reverse,
                                                Value mask) {
  const auto state = as_squash(cell.state_activation, x);
  const auto gate = cell.kind == Cell::kRnn ? state : as_squash(cell.gate_activation, x);
  if (!state || !gate || (!x.graph().simplifies() && can_unroll(x.dim(0)))) return std::nullopt;
  return RecurrentSettings{cell.kind, *state, *gate, reverse, static_cast<bool>(mask)};
}

// From here on, steps are on axis 0.

RecurrentResult run_fused(RecurrentCell cell, const RecurrentSettings& settings, Value x,
                          Value mask) {
  Values inputs = {Value(), cell.state_weight};
  if (const Dim units = cell.units(); cell.kind == Cell::kGru) {
    // The reset gate scales the candidate's part of the bias, so only the rest can be added early.
    const Value bias = cell.state_bias;
    inputs.push_back(bias ? slice(bias, 0, 2 * units, units)
                          : broadcast_to(scalar_like(x, 0), {units}));
    if (bias) cell.state_bias = pad(slice(bias, 0, 0, 2 * units), 0, 0, units);
  }
  if (cell.state_bias)
    cell.input_bias = cell.input_bias ? cell.input_bias + cell.state_bias : cell.state_bias;
  inputs.front() = input_share(cell, x);
  if (mask) inputs.push_back(mask);
  const Node& node = emit<Recurrent>(inputs, settings);
  return {node.output(Recurrent::kSequence), node.output(Recurrent::kLast)};
}

/// By halves: the gradient of a slice is as large as its source, so taking each step from the whole
/// would cost the square of the length.
void split_steps(Value x, Values& steps) {
  const int64_t count = x.dim(0).value();
  if (count == 1) return steps.push_back(x);
  split_steps(slice(x, 0, 0, count / 2), steps);
  split_steps(slice(x, 0, count / 2, count - count / 2), steps);
}

RecurrentResult run_unrolled(const RecurrentCell& cell, Value x, bool reverse, Value mask) {
  Values steps;
  const auto apply_mask = [&](CellState& state, int64_t step) {
    if (mask) state.hidden = state.hidden * stop_gradient(slice(mask, 0, step, 1));
  };
  for (const CellState& state : unrolled_states(cell, x, {}, reverse, apply_mask))
    steps.push_back(state.hidden);
  return {concat(steps, 0), reverse ? steps.front() : steps.back()};
}

void check_operands(const RecurrentCell& cell, Value x, Value mask) {
  const Dim columns = cell.units() * kernels::gate_count(cell.kind);
  ensure(cell.state_weight.dim(-1) == columns && cell.input_weight.dim(-1) == columns,
         "a cell's weights have a block of columns for each gate");
  Dims sequence = x.dims();
  sequence.back() = cell.units();
  ensure(!mask || mask.dims() == sequence, "a recurrent mask is shaped like the sequence");
}

}  // namespace

std::vector<CellState> unrolled_states(
    const RecurrentCell& cell, Value x, CellState state, bool reverse,
    const std::function<void(CellState& state, int64_t step)>& adjust) {
  const Dim& length = x.dim(0);
  if (!can_unroll(length)) {
    throw invalid("these activations allow a fixed number of steps from 1 to ", kMaxUnrolledSteps,
                  ", but the input has ", length, "; tanh, sigmoid and relu take any number");
  }
  Values shares;
  split_steps(input_share(cell, x), shares);
  Dims dims = shares.front().dims();
  dims.back() = cell.units();
  for (Value* part : {&state.hidden, &state.memory})
    *part = broadcast_to(*part ? *part : scalar_like(x, 0), dims);
  std::vector<CellState> states(shares.size());
  for (int64_t done = 0; done < length.value(); ++done) {
    const int64_t step = reverse ? length.value() - 1 - done : done;
    state = cell_step(cell, shares[step], state);
    adjust(state, step);
    states[step] = state;
  }
  return states;
}

RecurrentResult recurrent(const RecurrentCell& cell, Value x, bool reverse, Value mask) {
  // Between two stacked layers these transposes cancel.
  const Value steps = move_axis(x, -2, 0);
  check_operands(cell, x, mask);
  if (mask) mask = move_axis(mask, -2, 0);
  const auto settings = fused_settings(cell, steps, reverse, mask);
  const RecurrentResult result =
      settings ? run_fused(cell, *settings, steps, mask) : run_unrolled(cell, steps, reverse, mask);
  return {move_axis(result.sequence, 0, -2), move_axis(result.last, 0, -2)};
}

std::optional<RecurrentSettings> recurrent_settings(Value y) {
  const auto* op = y.made_by<Recurrent>();
  return op != nullptr ? std::optional(op->settings()) : std::nullopt;
}

}  // namespace nntrainer
