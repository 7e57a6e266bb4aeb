// Every quantised operator is its float one between DequantizeLinear and QuantizeLinear.

#include <algorithm>

#include "import/onnx/spelling/spellings.h"
#include "import/source/narrow_codes.h"

namespace nntrainer::onnx {
namespace {

constexpr std::string_view kWindow = "auto_pad dilations group kernel_shape pads strides";
/// Stands for an operand that the operator does not have.
constexpr size_t kNone = SIZE_MAX;

/// The numbers that those operands stand for. What DynamicQuantizeLinear has rounded is read as it
/// was before, since its scale would make each sample depend on the others in its batch.
Name real(Speller& s, const Connections& file, size_t codes, size_t scale, size_t zero,
          int64_t axis = 1) {
  const FileNode* dynamic = file.maker(s.in(codes), "DynamicQuantizeLinear");
  if (dynamic != nullptr && dynamic->inputs.size() == 1 &&
      dynamic->outputs == Names{s.in(codes), s.in(scale), s.in(zero)})
    return dynamic->inputs[0];
  return s.add("DequantizeLinear",
               {s.in(codes), scale == kNone ? s.real(1) : s.in(scale), s.in(zero)},
               {{"axis", axis}});
}

/// For codes that are followed by their scale and their zero point.
Name real_at(Speller& s, const Connections& file, size_t codes, int64_t axis = 1) {
  return real(s, file, codes, codes + 1, codes + 2, axis);
}

/// A missing zero point is of the type that the first operand's has.
void give_codes(Speller& s, const Name& y, size_t scale) {
  const Name zero = s.has(scale + 1)
                        ? s.in(scale + 1)
                        : s.add("CastLike", {s.integer_constant(0), s.in(s.has(2) ? 2 : 0)});
  s.give(s.add("QuantizeLinear", {s.show(y), s.in(scale), zero}));
}

/// In units of the input's scale times the weights'.
Name bias_at(Speller& s, size_t index) {
  return s.has(index) ? s.add("DequantizeLinear", {s.in(index), s.in(4), "", s.in(1)}) : "";
}

Name channels_first(Speller& s, const Name& x) {
  return s.integer("channels_last", 0) != 0 ? s.add("Einsum", {x}, {{"equation", "n...c->nc..."}})
                                            : x;
}

Name channels_back(Speller& s, const Name& y) {
  return s.integer("channels_last", 0) != 0 ? s.add("Einsum", {y}, {{"equation", "nc...->n...c"}})
                                            : y;
}

void convolution(Speller& s, const Connections& file) {
  const Names operands = {channels_first(s, real_at(s, file, 0)), real_at(s, file, 3, 0),
                          bias_at(s, 8)};
  give_codes(s, channels_back(s, s.add("Conv", operands, s.kept(kWindow))), 6);
}

void gemm(Speller& s, const Connections& file) {
  const Names operands = {real_at(s, file, 0),
                          real_at(s, file, 3, s.integer("transB", 0) != 0 ? 0 : 1), bias_at(s, 6)};
  Attributes attributes = s.kept("alpha transA transB");
  attributes["beta"] = s.get("alpha", 1.0F);
  const Name y = s.add("Gemm", operands, attributes);
  s.has(7) ? give_codes(s, y, 7) : s.give(y);
}

/// The float operator's name follows "com.microsoft.QLinear".
template <size_t kOperands>
void qlinear(Speller& s, const Connections& file) {
  Names operands;
  for (size_t k = 0; k < kOperands; ++k)
    operands.push_back(channels_first(s, real_at(s, file, 3 * k)));
  Attributes attributes = s.node().attributes;
  attributes.erase("channels_last");
  const std::string_view type =
      std::string_view(s.node().type).substr(s.node().type.find("QLinear") + 7);
  give_codes(s, channels_back(s, s.add(type, operands, attributes)), 3 * kOperands);
}

void softmax(Speller& s, const Connections& file) {
  const Name x = real_at(s, file, 0);
  if (s.integer("opset", 13) >= 13) return give_codes(s, s.add("Softmax", {x}, s.kept("axis")), 3);
  const Name rows = s.add("Softmax", {s.add("Flatten", {x}, {{"axis", s.integer("axis", -1)}})});
  give_codes(s, s.add("Reshape", {rows, s.add("Shape", {x})}), 3);
}

void concatenation(Speller& s, const Connections& file) {
  Names parts;
  for (size_t k = 2; s.has(k); k += 3) parts.push_back(real_at(s, file, k));
  s.give(
      s.add("QuantizeLinear", {s.show(s.add("Concat", parts, s.kept("axis"))), s.in(), s.in(1)}));
}

void channels_last_pool(Speller& s, const Connections& /*file*/) {
  s.give(s.on_channels_last("MaxPool", {s.in()}, s.node().attributes));
}

/// Its operands are the codes of both sides, and then their scales if `kScaled`, and their zero
/// points.
template <bool kConvolves, bool kScaled>
void integer_product(Speller& s, const Connections& file) {
  const auto side = [&](size_t k, int64_t axis) {
    return real(s, file, k, kScaled ? k + 2 : kNone, k + (kScaled ? 4 : 2), axis);
  };
  const Names operands = {side(0, -2), side(1, kConvolves ? 0 : -1)};
  const Name y = s.add(kConvolves ? "Conv" : "MatMul", operands, s.kept(kWindow));
  s.give(kScaled ? s.plus(y, s.in(6)) : s.add("nntrainer.Sums", {y}));
}

void attention(Speller& s, const Connections& file) {
  if (s.has(8)) throw with("a cache of keys");
  spell_packed_attention(s, s.add("MatMul", {real(s, file, 0, 3, 6), real(s, file, 1, 4, 7, -1)}),
                         2, 5, "");
}

void embedding_norm(Speller& s, const Connections& file) {
  Names weights;
  for (size_t k = 2; k < 7; ++k) weights.push_back(s.has(k) ? real(s, file, k, k + 6, k + 11) : "");
  spell_embedding_norm(s, weights, "");
}

/// The same bytes as another tensor, under a name of their own.
Name restated(Speller& s, const Connections& file, size_t index,
              const std::function<void(TensorSource&)>& change) {
  const TensorSource* stored = file.stored(s.in(index));
  if (stored == nullptr) throw with("weights that are not stored");
  TensorSource view{stored->name + ".view", stored->type, stored->shape, stored->bytes};
  change(view);
  if (view.byte_count() != stored->byte_count())
    throw with(stored->name, " of the shape ", stored->shape);
  return s.store(std::move(view));
}

/// The weights are directions:inputs:gates, with one scale for each direction, or for each of its
/// columns.
void lstm(Speller& s, const Connections& file) {
  const auto weights = [&](size_t codes, size_t scale) {
    const auto by_direction = [&](size_t k) {
      return restated(s, file, k, [](TensorSource& numbers) {
        if (numbers.shape.rank() > 0)
          numbers.shape = {numbers.shape[0], 1, numbers.shape.count(1, numbers.shape.rank())};
      });
    };
    const Name matrices =
        s.add("DequantizeLinear", {s.in(codes), by_direction(scale), by_direction(scale + 1)});
    return s.add("Transpose", {matrices}, {{"perm", Integers{0, 2, 1}}});
  };
  const Names operands = {s.in(),  weights(1, 8), weights(2, 10), s.in(3),
                          s.in(4), s.in(5),       s.in(6),        s.in(7)};
  const Names results = s.add_several(3, "LSTM", operands, s.node().attributes);
  for (size_t k = 0; k < results.size(); ++k) s.give(results[k], k);
}

/// Rows of packed zero points end on a whole byte.
TensorSource unpacked_zeros(const TensorSource& packed, int64_t rows, int64_t blocks) {
  const TensorSource pairs{packed.name, StoredType::kU4, {rows, round_up(blocks, 2)}, packed.bytes};
  if (pairs.byte_count() != packed.byte_count())
    throw with(packed.name, " of the shape ", packed.shape);
  return {packed.name + ".view",
          StoredType::kU8,
          {rows, blocks},
          [pairs, blocks](const ByteSink& sink) {
            const Tensor zeros = widened(pairs).load().slice(1, 0, blocks).clone();
            sink(zeros.raw(), zeros.count());
          }};
}

void matmul_n_bits(Speller& s, const Connections& file) {
  const int64_t bits = s.integer("bits", 4);
  const int64_t rows = s.integer("N", 0);
  const int64_t inputs = s.integer("K", 0);
  const int64_t block = s.integer("block_size", 0);
  if (bits != 4 && bits != 8) throw with(bits, " bits");
  if (s.has(4)) throw with("g_idx");
  if (std::min({rows, inputs, block}) < 1 || std::max({rows, inputs, block}) > INT32_MAX)
    throw with("those sizes");
  const int64_t blocks = ceil_div(inputs, block);
  const auto by_block = [&](TensorSource& numbers) { numbers.shape = {rows, blocks}; };
  const Name codes = restated(s, file, 1, [&](TensorSource& bytes) {
    bytes.type = bits == 4 ? StoredType::kU4 : StoredType::kU8;
    bytes.shape = {rows, blocks * block};
  });
  const TensorSource* given = file.stored(s.in(3));
  const Name zeros = !s.has(3) ? s.integer_constant(1 << (bits - 1))
                     : bits == 4 && given != nullptr && given->type == StoredType::kU8
                         ? s.store(unpacked_zeros(*given, rows, blocks))
                         : restated(s, file, 3, by_block);
  const Name matrix = s.add("DequantizeLinear", {codes, restated(s, file, 2, by_block), zeros},
                            {{"block_size", block}});
  const Name x =
      s.add("Pad", {s.in(), s.integers({0, blocks * block - inputs}), "", s.integers({-1})});
  s.give(s.plus(s.add("MatMul", {x, s.add("Transpose", {matrix})}), s.in(5)));
}

void gather_blocks(Speller& s, const Connections& file) {
  const TensorSource* table = file.stored(s.in());
  if (table == nullptr || !is_half_byte(table->type))
    throw with("a table that is not of 4-bit numbers");
  const Name rows = s.add(
      "DequantizeLinear", {s.in(), s.in(2), s.in(3)},
      {{"axis", s.integer("quantize_axis", 1)}, {"block_size", s.integer("block_size", 128)}});
  s.give(s.add("Gather", {rows, s.in(1)}, {{"axis", s.integer("gather_axis", 0)}}));
}

void standard(Speller& s, const Connections& /*file*/) {
  s.give(s.add(s.node().type.substr(s.node().type.rfind('.') + 1), s.node().inputs,
               s.node().attributes));
}

/// The operand of a Mul that is not `known`. Empty if neither is that.
Name other_factor(const FileNode* product, const Name& known) {
  if (product == nullptr || product->inputs.size() != 2) return {};
  return product->inputs[0] == known   ? product->inputs[1]
         : product->inputs[1] == known ? product->inputs[0]
                                       : Name();
}

void pass_on(FileNode& node, const Name& x) {
  node = {"Identity", {x}, node.outputs, {}, node.name, node.module, NodeKind::kCopy, node.type};
}

}  // namespace

void join_dynamic_products(ModelFile& file) {
  const Connections connections(file);
  for (FileNode& node : file.nodes) {
    if (!is_among(" ConvInteger MatMulInteger ", node) || node.inputs.size() < 3 ||
        node.outputs.size() != 1)
      continue;
    const FileNode* dynamic = connections.maker(node.inputs[0], "DynamicQuantizeLinear");
    FileNode* cast = connections.only_reader(node.outputs[0], "Cast");
    if (dynamic == nullptr || dynamic->outputs.size() != 3 || cast == nullptr ||
        cast->outputs.size() != 1 ||
        attribute_of(*cast, "to", int64_t{0}) != number_of(StoredType::kF32)) {
      continue;
    }
    FileNode* scaling = connections.only_reader(cast->outputs[0], "Mul");
    const Name scale = other_factor(
        connections.maker(other_factor(scaling, cast->outputs[0]), "Mul"), dynamic->outputs[1]);
    const TensorSource* stored = connections.stored(scale);
    const bool by_column =
        stored != nullptr && stored->shape.rank() == 1 && node.type == "MatMulInteger";
    if (!by_column && (stored == nullptr || stored->shape.count() != 1) &&
        connections.maker(scale, "DynamicQuantizeLinear") == nullptr)
      continue;
    node.spelt_from = node.type;
    node.type = node.type == "ConvInteger" ? "nntrainer.ConvIntegerToFloat"
                                           : "com.microsoft.MatMulIntegerToFloat";
    node.inputs.insert(node.inputs.begin() + 2, {dynamic->outputs[1], scale});
    pass_on(*cast, node.outputs[0]);
    pass_on(*scaling, cast->outputs[0]);
  }
}

Spellings quantized_spellings() {
  constexpr std::string_view kConvolution =
      "auto_pad channels_last dilations group kernel_shape pads strides";
  return {
      {"QLinearConv", convolution, kWindow},
      {"QLinearMatMul",
       [](Speller& s, const Connections& file) {
         give_codes(s, s.add("MatMul", {real_at(s, file, 0, -2), real_at(s, file, 3, -1)}), 6);
       }},
      {"ConvInteger", integer_product<true, false>, kWindow},
      {"MatMulInteger", integer_product<false, false>},
      {"nntrainer.ConvIntegerToFloat", integer_product<true, true>, kWindow},
      {"com.microsoft.MatMulIntegerToFloat", integer_product<false, true>},
      {"com.microsoft.DynamicQuantizeMatMul",
       [](Speller& s, const Connections& file) {
         s.give(s.plus(s.add("MatMul", {s.in(), real_at(s, file, 1, -1)}), s.in(4)));
       }},
      {"com.microsoft.DynamicQuantizeLSTM", lstm,
       "activation_alpha activation_beta activations direction hidden_size input_forget"},
      {"com.microsoft.QAttention", attention,
       "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional"},
      {"com.microsoft.QEmbedLayerNormalization", embedding_norm, "epsilon mask_index_type"},
      {"com.microsoft.MatMulNBits", matmul_n_bits, "K N accuracy_level bits block_size"},
      {"com.microsoft.GatherBlockQuantized", gather_blocks,
       "bits block_size gather_axis quantize_axis"},
      {"com.microsoft.QGemm", gemm, "alpha transA transB"},
      {"com.microsoft.QLinearConv", convolution, kConvolution},
      {"com.microsoft.QLinearAdd", qlinear<2>},
      {"com.microsoft.QLinearMul", qlinear<2>},
      {"com.microsoft.QLinearSigmoid", qlinear<1>},
      {"com.microsoft.QLinearLeakyRelu", qlinear<1>, "alpha"},
      {"com.microsoft.QLinearGlobalAveragePool", qlinear<1>, "channels_last"},
      {"com.microsoft.QLinearAveragePool", qlinear<1>,
       "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides"},
      {"com.microsoft.QLinearSoftmax", softmax, "axis opset"},
      {"com.microsoft.QLinearConcat", concatenation, "axis"},
      {"com.microsoft.NhwcMaxPool", channels_last_pool,
       "auto_pad ceil_mode dilations kernel_shape pads strides"},
      {"com.microsoft.QuantizeLinear", standard, "axis"},
      {"com.microsoft.DequantizeLinear", standard, "axis"},
  };
}

}  // namespace nntrainer::onnx
