#include "import/onnx/export/translation.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/recurrent.h"
#include "ops/shape.h"

namespace nntrainer::onnx {
namespace {

using kernels::Cell;

/// `x` has our blocks of columns. The result has ONNX's blocks of rows, for one direction.
Value in_their_order(Cell cell, Value x) {
  const Dim units = x.dim(-1) / kernels::gate_count(cell);
  const auto blocks = [&](int first, int count = 1) {
    return slice(x, -1, first * units, count * units);
  };
  if (cell != Cell::kRnn)
    x = concat(cell == Cell::kLstm ? Values{blocks(0), blocks(3), blocks(1, 2)}
                                   : Values{blocks(1), blocks(0), blocks(2)},
               -1);
  return with_rank(move_axis(x, -1, 0), x.rank() + 1);
}

std::vector<std::string> activations(const RecurrentSettings& settings) {
  constexpr std::array kNames = {"Tanh", "Sigmoid", "Relu"};  // in the order of `Squash`
  std::vector<std::string> names(settings.cell == Cell::kLstm ? 2 : 1,
                                 kNames[static_cast<size_t>(settings.state_squash)]);
  if (settings.cell != Cell::kRnn)
    names.insert(names.begin(), kNames[static_cast<size_t>(settings.gate_squash)]);
  return names;
}

}  // namespace

Translated translate_recurrent(Translation& out, Value y) {
  constexpr int kSequence = 1;
  constexpr int kLast = 2;
  const RecurrentSettings settings = *recurrent_settings(y);
  const Values& operands = y.node().inputs;
  if (y.index() == kLast) {
    const Value sequence = y.node().output(kSequence);
    return out.translated(slice(sequence, 0, settings.reverse ? 0 : sequence.dim(0) - 1, 1));
  }
  if (y.index() != kSequence) return {};  // only the backward pass reads the others

  Value share = operands[0];
  while (is_reshape(share)) share = share.node().inputs[0];
  const std::optional<MatmulCall> call = matmul_call(share);
  if (!call || call->transpose_a || call->transpose_b || share.rank() != 2 || settings.masked)
    throw Error(
        Code::kNotSupported,
        "this recurrent layer cannot be written as ONNX for any length; give it a fixed one");
  const Dim columns = share.dim(1);
  const Value zeros = broadcast_to(scalar_like(y, 0), {columns});
  const Value state_bias =
      settings.cell == Cell::kGru ? pad(operands[2], 0, 2 * y.dim(-1), 0) : zeros;
  const Value biases = concat({in_their_order(settings.cell, call->bias ? call->bias : zeros),
                               in_their_order(settings.cell, state_bias)},
                              1);
  const Value x =
      reshape(call->a, {y.dim(0), product(leading(y.dims(), 1)) / y.dim(0), call->a.dim(1)});

  Attributes attributes = {{"hidden_size", y.dim(-1).value()},
                           {"activations", activations(settings)},
                           {"direction", settings.reverse ? "reverse" : "forward"}};
  if (settings.cell == Cell::kGru) attributes["linear_before_reset"] = int64_t{1};
  const std::vector<std::string> inputs = {
      out.name_of(x), out.name_of(in_their_order(settings.cell, call->b)),
      out.name_of(in_their_order(settings.cell, operands[1])), out.name_of(biases)};
  const std::string states = out.add(settings.cell == Cell::kRnn    ? "RNN"
                                     : settings.cell == Cell::kLstm ? "LSTM"
                                                                    : "GRU",
                                     inputs, attributes);
  return {out.add("Reshape", {states, out.integers(y.dims())})};
}

}  // namespace nntrainer::onnx
