#include "import/onnx/operators/operators.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/guard.h"
#include "ops/recurrent.h"
#include "ops/shape.h"

namespace nntrainer::onnx {
namespace {

using kernels::Cell;
using Activation = std::function<Value(Value)>;

enum Input : uint8_t {
  kSteps,
  kWeights,
  kRecurrence,
  kBiases,
  kLengths,
  kHidden,
  kMemory,
  kPeepholes
};

/// From here on, tanh is 1 in float32, so a bound on an LSTM's memory changes only the memory.
constexpr double kSaturatedMemory = 9.1;

/// For each direction in turn: those of the gates, of the candidate and, in an LSTM, of the memory.
std::vector<Activation> activations(const Site& site, Cell kind, int64_t directions) {
  std::vector<std::string> usual;
  for (int64_t k = 0; k < directions; ++k) {
    if (kind != Cell::kRnn) usual.emplace_back("Sigmoid");
    usual.insert(usual.end(), kind == Cell::kLstm ? 2 : 1, "Tanh");
  }
  const std::vector<std::string> names = site.get("activations", usual);
  if (names.size() < usual.size())
    throw invalid("there are ", names.size(), " activations, not ", usual.size());
  const auto alphas = site.get<std::vector<float>>("activation_alpha", {});
  const auto betas = site.get<std::vector<float>>("activation_beta", {});
  size_t used = 0;
  std::vector<Activation> all;
  for (size_t k = 0; k < usual.size(); ++k) {
    const std::string name = lower_case(names[k]);
    if (name == "hardsigmoid") {
      all.emplace_back([slope = used < alphas.size() ? alphas[used] : 0.2F,
                        offset = used < betas.size() ? betas[used] : 0.5F](Value x) {
        return clamp(x * slope + offset, 0, 1);
      });
      ++used;
    } else if (name == "sigmoid" || name == "tanh" || name == "relu") {
      all.emplace_back([name](Value x) {
        return name == "tanh" ? tanh(x) : name == "relu" ? relu(x) : sigmoid(x);
      });
    } else {
      throw unsupported("the activation ", names[k]);
    }
    if (kind == Cell::kLstm && k % 3 == 2 &&
        (name != lower_case(names[k - 1]) || name == "hardsigmoid"))
      throw unsupported("an LSTM with another activation for its memory than for its candidate");
  }
  return all;
}

/// `x` has ONNX's blocks of columns.
Value in_our_order(Cell kind, Value x) {
  if (kind == Cell::kRnn) return x;
  const Dim units = x.dim(-1) / kernels::gate_count(kind);
  const auto blocks = [&](int first, int count = 1) {
    return slice(x, -1, first * units, count * units);
  };
  return concat(kind == Cell::kLstm ? Values{blocks(0), blocks(2, 2), blocks(1)}
                                    : Values{blocks(1), blocks(0), blocks(2)},
                -1);
}

RecurrentCell cell_of(const Site& site, Cell kind, int64_t direction,
                      std::span<const Activation> own) {
  const auto part = [&](Value all) {
    return reshape(slice(all, 0, direction, 1), {all.dims().begin() + 1, all.dims().end()});
  };
  const auto matrix = [&](int k) {
    return in_our_order(kind, part(site.weight(k, Role::kWeight, {0, 2, 1})));
  };
  RecurrentCell cell{kind, own.back(), own.front(), matrix(kWeights), matrix(kRecurrence)};
  const Dim columns = cell.units() * kernels::gate_count(kind);
  if (cell.input_weight.dim(1) != columns || cell.state_weight.dim(1) != columns ||
      cell.units() == 0)
    throw invalid("weights of ", site.dims(kWeights), " and ", site.dims(kRecurrence),
                  " make no such cell");
  if (!site.has(kBiases)) return cell;
  const Value biases = reshape(part(site.bias(kBiases)), {2 * columns});
  cell.input_bias = in_our_order(kind, slice(biases, 0, 0, columns));
  cell.state_bias = in_our_order(kind, slice(biases, 0, columns, columns));
  return cell;
}

// From here on, tensors are steps:batch:features.

/// Where each sample ends.
class Lengths {
 public:
  Lengths(const Site& site, Value x) {
    if (!site.has(kLengths)) return;
    const Value given = cast(site.in(kLengths), DType::kI64);
    const Value fits = logical_and(less_equal(scalar_like(given, 0), given),
                                   less_equal(given, integer_value(x.graph(), x.dim(0))));
    lengths_ = reshape(guarded(given, fits,
                               cat("a length that ", full_name(site.node()),
                                   " gets is negative, or past the steps that there are")),
                       {1, given.dim(0), 1});
    steps_ = positions_along(x, 0);
  }

  explicit operator bool() const { return static_cast<bool>(lengths_); }

  /// Each sample from its end to its start, and then its padding.
  Value reversed(Value x) const {
    return gather_elements(x, where(less(steps_, lengths_), lengths_ - 1 - steps_, steps_), 0);
  }
  Value without_padding(Value x) const {
    return where(less(steps_, lengths_), x, scalar_like(x, 0));
  }
  /// Of a sequence without padding, so a sample of no steps gives zeros.
  Value last(Value x) const {
    return gather_elements(x, maximum(lengths_ - 1, scalar_like(lengths_, 0)), 0);
  }

 private:
  Value lengths_, steps_;
};

struct Run {
  Values sequences;  // of hidden states and, if a node asks for it, of the memory
  Value last{};      // the hidden state, where that costs nothing
};

/// The one op starts from zeros, and has no gradient for the memory, nor a bound on it.
Run run(const Site& site, const RecurrentCell& cell, Value x, int64_t direction, bool reverse) {
  const double bound = site.real("nntrainer.cell_clip", 0);
  const bool wants_memory = site.node().outputs.size() > 2;
  const bool may_reach_bound =
      bound > 0 && (!x.dim(0).is_constant() || static_cast<double>(x.dim(0).value()) > bound);
  if (bound > 0 && bound < kSaturatedMemory && may_reach_bound)
    throw unsupported("a cell_clip of ", bound);
  if (!site.has(kHidden) && !site.has(kMemory) && !wants_memory && !may_reach_bound) {
    const RecurrentResult result = recurrent(cell, move_axis(x, 0, 1), reverse);
    return {{move_axis(result.sequence, 1, 0)}, move_axis(result.last, 1, 0)};
  }
  if (!x.dim(0).is_constant() || x.dim(0).value() > kMaxUnrolledSteps) {
    throw Error(
        Code::kNotSupported,
        "a first state other than zeros, a last memory and cell_clip need a fixed number of up to ",
        kMaxUnrolledSteps, " steps, but there are ", x.dim(0), "; set input_shape");
  }
  const auto first = [&](int k) {
    if (!site.has(k)) return Value();
    return slice(site.integer("layout", 0) != 0 ? move_axis(site.in(k), 1, 0) : site.in(k), 0,
                 direction, 1);
  };
  const auto keep_in_bounds = [&](CellState& state, int64_t /*step*/) {
    if (may_reach_bound) state.memory = clamp(state.memory, -bound, bound);
  };
  Values hidden;
  Values memory;
  for (const CellState& state :
       unrolled_states(cell, x, {first(kHidden), first(kMemory)}, reverse, keep_in_bounds)) {
    hidden.push_back(state.hidden);
    memory.push_back(state.memory);
  }
  return {wants_memory ? Values{concat(hidden, 0), concat(memory, 0)} : Values{concat(hidden, 0)}};
}

/// The sequence, the last hidden state and perhaps the last memory.
Values run_direction(const Site& site, const RecurrentCell& cell, Value x, int64_t direction,
                     bool reverse) {
  const Lengths lengths(site, x);
  const bool mirrors = reverse && lengths;
  const Run ran =
      run(site, cell, mirrors ? lengths.reversed(x) : x, direction, reverse && !mirrors);
  Values results;
  for (Value y : ran.sequences) {
    if (lengths) y = lengths.without_padding(y);
    if (results.empty()) results.push_back(mirrors ? lengths.reversed(y) : y);
    results.push_back(lengths    ? lengths.last(y)
                      : ran.last ? ran.last
                                 : slice(y, 0, reverse ? 0 : y.dim(0) - 1, 1));
  }
  return results;
}

template <Cell kKind>
Results recurrent_operator(Site& site) {
  if (site.has(kPeepholes)) throw unsupported("an LSTM with peepholes");
  if (site.integer("input_forget", 0) != 0) throw unsupported("input_forget");
  const Cell kind = kKind == Cell::kGru && site.integer("linear_before_reset", 0) == 0
                        ? Cell::kGruResetBefore
                        : kKind;
  const std::string way = site.text("direction", "forward");
  const int64_t directions = way == "bidirectional" ? 2 : 1;
  if (directions == 1 && way != "forward" && way != "reverse")
    throw unsupported("direction = ", way);
  if (site.in().rank() != 3)
    throw invalid("the input is ", site.dims(), ", not a batch of sequences");
  const bool batch_first = site.integer("layout", 0) != 0;
  const Value x = batch_first ? move_axis(site.in(), 1, 0) : site.in();
  site.batch().require_within_sample(x.dim(0) * x.dim(2));

  const std::vector<Activation> all = activations(site, kind, directions);
  const size_t each = all.size() / directions;
  std::vector<Values> parts;  // by result and direction
  for (int64_t k = 0; k < directions; ++k) {
    const RecurrentCell cell = cell_of(site, kind, k, std::span(all).subspan(k * each, each));
    Values own = run_direction(site, cell, x, k, k == 1 || way == "reverse");
    own[0] = reshape(own[0], {x.dim(0), 1, x.dim(1), cell.units()});
    parts.resize(own.size());
    for (size_t result = 0; result < own.size(); ++result) parts[result].push_back(own[result]);
  }
  Values results;
  for (const Values& part : parts) {
    const Value y = concat(part, -3);
    results.push_back(batch_first ? move_axis(y, -2, 0) : y);
  }
  return results;
}

}  // namespace

Operators recurrent_operators() {
  return {
      {"RNN", recurrent_operator<Cell::kRnn>,
       "activation_alpha activation_beta activations direction hidden_size layout", 2},
      {"GRU", recurrent_operator<Cell::kGru>,
       "activation_alpha activation_beta activations direction hidden_size layout "
       "linear_before_reset",
       2},
      {"LSTM", recurrent_operator<Cell::kLstm>,
       "activation_alpha activation_beta activations direction hidden_size layout input_forget "
       "nntrainer.cell_clip",
       3},
  };
}

}  // namespace nntrainer::onnx
