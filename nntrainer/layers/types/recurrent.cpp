#include "ops/recurrent.h"

#include "layers/activation.h"
#include "layers/layer.h"
#include "layers/steps.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/random.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

using kernels::Cell;

std::function<Value(Value)> activation(const Scope& scope, std::string_view key) {
  return [name = scope.word(key)](Value x) { return activate(name, x); };
}

/// Declares one set of weights, whose names end in `suffix`.
RecurrentCell declare_cell(Scope& scope, Cell kind, std::string_view suffix = {}) {
  const int64_t units = scope.integer("unit");
  const int64_t columns = kernels::gate_count(kind) * units;
  std::vector<BinTensor> layout;
  const auto stored_as = [&](std::string_view name) {
    // NNTrainer has the update gate before the reset gate.
    layout.push_back({cat(name, suffix), {{units, units}, {0, units}, {2 * units, units}}});
    return layout.back().parameter;
  };
  const auto weight = [&](std::string_view name, int64_t rows) {
    return scope.parameter({stored_as(name), Role::kWeight, {rows, columns}, {1, 0}});
  };

  RecurrentCell cell{kind, activation(scope, "hidden_state_activation"),
                     kind == Cell::kRnn ? nullptr : activation(scope, "recurrent_activation"),
                     weight("weight_ih", scope.input().dim(-1).value()),
                     weight("weight_hh", units)};
  if (!scope.flag("disable_bias")) {
    cell.input_bias = scope.bias(columns, stored_as("bias_ih"));
    if (!scope.flag("integrate_bias")) cell.state_bias = scope.bias(columns, stored_as("bias_hh"));
  }
  if (kind == Cell::kGru || kind == Cell::kGruResetBefore) scope.set_bin_layout(layout);
  return cell;
}

Cell gru_kind(const Scope& scope) {
  return scope.flag("reset_after") ? Cell::kGru : Cell::kGruResetBefore;
}

bool drops(const Scope& scope) { return scope.training() && scope.real("dropout_rate") > 0; }

Value drop(const Scope& scope, Value x, std::string_view suffix = {}) {
  return dropout(x, scope.real("dropout_rate"), scope.random_key(), cat(scope.name(), suffix));
}

Value rows_at(Value x, Value steps) { return gather_elements(x, steps, 2); }

/// Each recording backwards, with its padding still behind it.
Value reversed(Value x, Value lengths) {
  const Value step = reshape(cast(iota(x.graph(), x.dim(2)), DType::kF32), {1, 1, x.dim(2), 1});
  return rows_at(x, where(less(step, lengths), lengths - 1 - step, step));
}

Value run_sequence(Scope& scope, Cell kind, bool reverse = false) {
  Value x = scope.input();
  if (x.dim(1) != 1) {
    throw invalid("the input is ", x.dims(),
                  ", but a sequence has one channel; reshape it to 1:steps:features");
  }
  const bool whole = scope.flag("return_sequences");
  Value lengths = scope.steps().lengths(x.dim(2));
  // NNTrainer returns the sequence's last row, where the reverse half has seen one input.
  if (reverse && !whole)
    x = lengths ? rows_at(x, std::exchange(lengths, {}) - 1) : slice(x, 2, x.dim(2) - 1, 1);
  const bool turns = reverse && lengths;
  if (turns) x = reversed(x, lengths);
  const std::string_view suffix = reverse ? "_l0_reverse" : "_l0";
  const RecurrentCell cell = declare_cell(scope, kind, suffix);
  const Value ones = broadcast_to(scalar_like(x, 1), {x.dim(0), 1, x.dim(2), cell.units()});
  const RecurrentResult result = recurrent(
      cell, x, reverse && !turns, drops(scope) ? drop(scope, ones, cat(" ", suffix)) : Value());
  if (whole) return turns ? reversed(result.sequence, lengths) : result.sequence;
  return lengths ? rows_at(result.sequence, lengths - 1) : result.last;
}

Values lstm(Scope& scope) {
  const Dim& steps = scope.input().dim(2);
  if (scope.has("max_timestep") && steps.is_constant() &&
      scope.integer("max_timestep") > steps.value()) {
    throw scope.error("max_timestep", "is more than the input's ", steps, " steps; leave it out");
  }
  Values halves = {run_sequence(scope, Cell::kLstm)};
  if (scope.flag("bidirectional")) halves.push_back(run_sequence(scope, Cell::kLstm, true));
  return {concat(halves, 3)};
}

/// The inputs are x, the hidden state and, for an LSTM, the cell state.
CellState step(Scope& scope, Cell kind) {
  const Value x = scope.input();
  if (x.dim(1) != 1 || x.dim(2) != 1)
    throw invalid("the input is ", x.dims(), ", but a cell takes one step: 1:1:features");
  const Dims expected = {x.dim(0), 1, 1, scope.integer("unit")};
  for (const Value state : std::span(scope.inputs()).subspan(1)) {
    if (state.dims() != expected)
      throw scope.error("unit", "needs states of ", expected, ", but got ", state.dims());
  }
  const RecurrentCell cell = declare_cell(scope, kind);
  return cell_step(cell, input_share(cell, x), {scope.input(1), scope.inputs().back()});
}

Values cell_layer(Scope& scope, Cell kind) {
  const CellState state = step(scope, kind);
  Values outputs = {drops(scope) ? drop(scope, state.hidden) : state.hidden};
  if (state.memory) outputs.push_back(state.memory);
  return outputs;
}

Values zoneout_lstmcell(Scope& scope) {
  if (scope.flag("test"))
    throw scope.error("test", "asks for NNTrainer's fixed test masks; leave it out");
  if (scope.integer("timestep") >= scope.integer("max_timestep"))
    throw scope.error("timestep", "counts from 0 and must be below max_timestep");
  const CellState state = step(scope, Cell::kLstm);
  const auto zone_out = [&](std::string_view key, Value old, Value fresh) {
    if (!scope.training() || scope.real(key) == 0) return fresh;
    const Value draw = random_uniform(scope.random_key(), cat(scope.name(), " ", key), old.dims());
    return where(less(draw, scalar_like(draw, scope.real(key))), old, fresh);
  };
  return {zone_out("hidden_state_zoneout_rate", scope.input(1), state.hidden),
          zone_out("cell_state_zoneout_rate", scope.input(2), state.memory)};
}

}  // namespace

std::vector<LayerType> recurrent_layers() {
  const Keys plain =
      Keys{{"unit", Kind::kCount, kRequired, "the width of the state"},
           {"hidden_state_activation", Kind::kChoice, "tanh", "for the state", activation_names()},
           {"integrate_bias", Kind::kFlag, "false", "one bias in place of two"}} +
      weight_keys();
  const Keys gated = Keys{{"recurrent_activation", Kind::kChoice, "sigmoid", "for the gates",
                           activation_names()}} +
                     plain;
  const Key dropout_rate{"dropout_rate", Kind::kFraction, "0",
                         "the share of each new hidden state that training zeroes"};
  const Key return_sequences{"return_sequences", Kind::kFlag, "false",
                             "outputs every step's state, not just the last"};
  const Key reset_after{"reset_after", Kind::kFlag, "true",
                        "applies the reset gate after the state's product, as PyTorch does"};
  const Keys lstm_keys = {
      return_sequences,
      dropout_rate,
      {"bidirectional", Kind::kFlag, "false", "also runs backwards, which doubles the width"},
      {"max_timestep", Kind::kCount, kOptional, "has no effect; at most the input's steps"}};
  const Keys zoneout_keys = {
      {"hidden_state_zoneout_rate", Kind::kFraction, "0",
       "the share of the hidden state that keeps its old value in training"},
      {"cell_state_zoneout_rate", Kind::kFraction, "0", "the same for the cell state"},
      {"max_timestep", Kind::kCount, kRequired, "the number of cells in the chain"},
      {"timestep", Kind::kIndex, kRequired, "this cell's place in the chain, from 0"},
      {"test", Kind::kFlag, "false", "true is refused"}};

  return {
      {"rnn", "A simple recurrent layer over 1:steps:features.",
       plain + Keys{return_sequences, dropout_rate},
       [](Scope& scope) { return Values{run_sequence(scope, Cell::kRnn)}; }},
      {"lstm", "Long short-term memory over 1:steps:features.", gated + lstm_keys, lstm},
      {"gru", "Gated recurrent units over 1:steps:features.",
       gated + Keys{return_sequences, dropout_rate, reset_after},
       [](Scope& scope) { return Values{run_sequence(scope, gru_kind(scope))}; }},
      {"rnncell", "One step of rnn: reads x and the state.", plain + Keys{dropout_rate},
       [](Scope& scope) { return cell_layer(scope, Cell::kRnn); }, 2, 2},
      {"lstmcell", "One step of lstm: reads x, the hidden and the cell state; outputs both states.",
       gated + Keys{dropout_rate}, [](Scope& scope) { return cell_layer(scope, Cell::kLstm); }, 3,
       3},
      {"grucell", "One step of gru: reads x and the state.",
       gated + Keys{dropout_rate, reset_after},
       [](Scope& scope) { return cell_layer(scope, gru_kind(scope)); }, 2, 2},
      {"zoneout_lstmcell", "An lstmcell that, in training, keeps random parts of its old states.",
       gated + zoneout_keys, zoneout_lstmcell, 3, 3},
  };
}

}  // namespace nntrainer
