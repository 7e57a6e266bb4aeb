// Convolutions, pooling, resizing, products and the LSTM. Numbers that are passed to `option` are
// the ids of fields in the schema.

#include <algorithm>
#include <cmath>

#include "import/tflite/operation.h"

namespace nntrainer::tflite {
namespace {

constexpr int64_t kLargestExtent = 65536;

/// Each table of options starts with the padding and the strides.
Attributes window(const Operation& op) {
  return {{"auto_pad", op.byte_option(0) == 0 ? "SAME_UPPER" : "VALID"},
          {"strides", Integers{op.option(2), op.option(1)}}};
}

void convolve(Operation& op, Integers filter_axes, int64_t groups, int activation) {
  Attributes attributes = window(op);
  attributes["dilations"] = Integers{op.option(activation + 2, 1), op.option(activation + 1, 1)};
  attributes["group"] = groups;
  attributes["nntrainer.filter_axes"] = std::move(filter_axes);
  op.finish(op.activated(
      op.on_channels_last("Conv", {op.x(), op.weights(1), op.bias(2)}, attributes), activation));
}

int64_t channels(const Operation& op) {
  if (op.rank() != 4) throw with("an input of ", op.rank(), " axes");
  return op.tensor().shape[3];
}

void transposed_convolution(Operation& op) {
  const Integers strides = {op.option(2), op.option(1)};
  Integers pads(4);
  Integers extra(2);
  for (const size_t k : {0, 1}) {
    const int64_t size = Operation::extent(op.tensor(1), k + 1);
    const int64_t wanted = Operation::extent(op.result(), k + 1);
    const int64_t surplus =
        (Operation::extent(op.tensor(2), k + 1) - 1) * strides[k] + size - wanted;
    pads[k] = op.byte_option(0) == 0 ? std::max<int64_t>(surplus, 0) / 2 : 0;
    pads[k + 2] = std::max<int64_t>(surplus - pads[k], 0);
    extra[k] = std::max<int64_t>(-surplus, 0);
  }
  const Attributes attributes = {{"strides", strides},
                                 {"pads", pads},
                                 {"output_padding", extra},
                                 {"nntrainer.filter_axes", Integers{1, 2, 0, 3}}};
  op.finish(op.activated(
      op.on_channels_last("ConvTranspose", {op.x(2), op.x(1), op.bias(3)}, attributes), 3));
}

Name pooled(Operation& op, std::string_view type) {
  Attributes attributes = window(op);
  attributes["kernel_shape"] = Integers{op.option(4), op.option(3)};
  return op.activated(op.on_channels_last(type, {op.x()}, attributes), 5);
}

void resize_bilinear(Operation& op) {
  const char* coordinates = op.byte_option(2) != 0   ? "align_corners"
                            : op.byte_option(3) != 0 ? "half_pixel"
                                                     : "asymmetric";
  op.finish(op.add("Resize", {op.x(), "", "", op.indices(1)},
                   {{"mode", "linear"},
                    {"axes", Integers{1, 2}},
                    {"coordinate_transformation_mode", coordinates}}));
}

/// With the runtime's own float arithmetic, since the cell depends on how that rounds.
void resize_nearest(Operation& op) {
  const bool aligns = op.byte_option(0) != 0;
  const float offset = op.byte_option(1) != 0 ? 0.5F : 0;
  Name y = op.x();
  for (const int64_t axis : {1, 2}) {
    const int64_t from = Operation::extent(op.tensor(), axis);
    const int64_t to = Operation::extent(op.result(), axis);
    if (to > kLargestExtent) throw with("a result of ", to, " cells");
    const int64_t ends = aligns && to > 1 ? 1 : 0;
    const float scale = static_cast<float>(from - ends) / static_cast<float>(to - ends);
    Integers cells;
    for (int64_t i = 0; i < to; ++i) {
      const float at = (static_cast<float>(i) + offset) * scale;
      cells.push_back(std::min(static_cast<int64_t>(aligns ? std::round(at) : at), from - 1));
    }
    const Tensor stored = Tensor::borrow(cells.data(), {to}, DType::kI64).clone();
    y = op.add("Gather",
               {y, op.add("Constant", {}, {{"value", TensorSource::of("cells", stored)}})},
               {{"axis", axis}});
  }
  op.finish_moved(y);
}

void fully_connected(Operation& op) {
  if (op.byte_option(1) != 0) throw with("shuffled weights");
  if (op.rank(1) != 2) throw with("weights of ", op.rank(1), " axes");
  const Name x = op.x();
  const Name weights = op.weights(1);
  if (op.byte_option(2) != 0 && op.rank() != 2)
    return op.finish(op.activated(
        op.plus(op.add("MatMul", {x, op.add("Transpose", {weights})}), op.bias(2)), 0));
  const Name rows = op.add("Reshape", {x, op.integers({-1, op.tensor(1).shape[1]})});
  op.finish(op.activated(op.add("Gemm", {rows, weights, op.bias(2)}, {{"transB", int64_t{1}}}), 0));
}

void batch_matmul(Operation& op) {
  Names operands = op.all();
  for (size_t k = 0; k < std::min<size_t>(operands.size(), 2); ++k) {
    if (op.byte_option(static_cast<int>(k)) != 0) operands[k] = op.transposed(operands[k]);
  }
  op.finish(op.add("MatMul", operands));
}

/// Its state is a variable, which starts at zero. Here it does so for each sample.
void lstm(Operation& op) {
  // Each kind of operand comes for the input, forget, candidate and output gates in turn.
  constexpr size_t kInputWeights = 1, kStateWeights = 5, kBiases = 12;
  constexpr int64_t kTanh = 4;
  for (const size_t k : {9, 10, 11, 16, 17, 20, 21, 22, 23}) {
    if (op.has(k)) throw with("peepholes, a projection or layer normalisation");
  }
  if (!op.has(kInputWeights) || op.byte_option(0) != kTanh || op.byte_option(5) != 0)
    throw with("coupled gates, diagonal weights or another activation than tanh");
  const auto joined = [&](size_t first) {
    Names gates;
    for (const size_t gate : {0, 3, 1, 2})
      gates.push_back(first == kBiases ? op.bias(first + gate, kInputWeights + gate)
                                       : op.weights(first + gate));
    return op.add("Unsqueeze", {op.add("Concat", gates, {{"axis", int64_t{0}}}), op.integers({0})});
  };
  const Name biases = op.add(
      "Pad",
      {joined(kBiases), op.integers({0, 0, 0, 4 * Operation::extent(op.tensor(kBiases), 0)})});
  const int64_t batch_first = op.byte_option(3) == 0 ? 1 : 0;
  const Name y = op.add("LSTM", {op.x(), joined(kInputWeights), joined(kStateWeights), biases},
                        {{"layout", batch_first}, {"nntrainer.cell_clip", op.real_option(1)}});
  op.finish(op.add("Squeeze", {y, op.integers({1 + batch_first})}));
}

}  // namespace

Builtins network_builtins() {
  constexpr int kPoolOptions = 5;
  return {
      {"CONV_2D",
       [](Operation& op) {
         convolve(op, {1, 2, 3, 0}, channels(op) / Operation::extent(op.tensor(1), 3), 3);
       },
       1},
      {"DEPTHWISE_CONV_2D", [](Operation& op) { convolve(op, {1, 2, 0, 3}, channels(op), 4); }, 2},
      {"TRANSPOSE_CONV", transposed_convolution, 49},
      {"MAX_POOL_2D", [](Operation& op) { op.finish_moved(pooled(op, "MaxPool")); }, kPoolOptions},
      {"AVERAGE_POOL_2D", [](Operation& op) { op.finish(pooled(op, "AveragePool")); },
       kPoolOptions},
      {"DEPTH_TO_SPACE",
       [](Operation& op) {
         op.finish_moved(
             op.on_channels_last("DepthToSpace", {op.x()}, {{"blocksize", op.option(0)}}));
       },
       94},
      {"SPACE_TO_DEPTH",
       [](Operation& op) {
         op.finish_moved(
             op.on_channels_last("SpaceToDepth", {op.x()}, {{"blocksize", op.option(0)}}));
       },
       19},
      {"RESIZE_BILINEAR", resize_bilinear, 15},
      {"RESIZE_NEAREST_NEIGHBOR", resize_nearest, 74},
      {"FULLY_CONNECTED", fully_connected, 8},
      {"BATCH_MATMUL", batch_matmul, 101},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM", lstm, 71},
  };
}

}  // namespace nntrainer::tflite
