// What ONNX Runtime's optimiser makes of several nodes.

#include "import/onnx/spelling/spellings.h"

namespace nntrainer::onnx {
namespace {

constexpr float kEpsilon = 1e-12F;

Name attention(Speller& s, const Names& qkv, const Name& key_mask, const Name& score_bias) {
  Name mask = score_bias;
  if (!key_mask.empty()) {
    const Name is_seen = s.cast(s.add("nntrainer.KeyMask", {key_mask, qkv[1]}), StoredType::kBool);
    mask =
        s.plus(s.add("Where", {is_seen, s.real(0), s.real(s.get("mask_filter_value", -10000.0F))}),
               score_bias);
  }
  Attributes attributes = {{"q_num_heads", s.integer("num_heads", 0)},
                           {"kv_num_heads", s.integer("num_heads", 0)},
                           {"is_causal", s.integer("unidirectional", 0)}};
  if (s.get("scale", 0.0F) != 0) attributes["scale"] = s.get("scale", 0.0F);
  return s.add("Attention", {qkv[0], qkv[1], qkv[2], mask}, attributes);
}

void self_attention(Speller& s, const Connections& /*file*/) {
  if (s.has(4)) throw with("a cache of keys");
  spell_packed_attention(s, s.add("MatMul", {s.in(), s.in(1)}), 2, 3, s.in(5));
}

void multi_head_attention(Speller& s, const Connections& /*file*/) {
  if (s.has(6) || s.has(7)) throw with("a cache of keys");
  if (!s.has(1) || !s.has(2)) throw with("packed operands");
  Names qkv = {s.in(), s.in(1), s.in(2)};
  if (s.has(3)) {
    Names widths;
    for (const Name& x : qkv) widths.push_back(s.add("Shape", {x}, {{"start", int64_t{-1}}}));
    const Names biases =
        s.add_several(3, "Split", {s.in(3), s.add("Concat", widths, {{"axis", int64_t{0}}})});
    for (size_t k = 0; k < qkv.size(); ++k) qkv[k] = s.plus(qkv[k], biases[k]);
  }
  s.give(attention(s, qkv, s.in(4), s.in(5)));
}

template <bool kCentered>
void skip_norm(Speller& s, const Connections& /*file*/) {
  const Name sum = s.add("Add", {s.plus(s.in(), s.in(kCentered ? 4 : 3)), s.in(1)});
  s.give(s.add(kCentered ? "LayerNormalization" : "RMSNormalization",
               {sum, s.in(2), kCentered ? s.in(3) : ""},
               {{"epsilon", s.get("epsilon", kEpsilon)}}));
  s.give(sum, 3);
}

Name activated(Speller& s, const Name& x, const std::vector<float>& parameters) {
  const std::string type = s.get<std::string>("activation", "");
  if (type == "Clip" && parameters.size() == 2)
    return s.add(type, {x, s.real(parameters[0]), s.real(parameters[1])});
  if (type == "Clip" || parameters.size() > 2) throw with("the activation ", type);
  Attributes attributes;
  for (size_t k = 0; k < parameters.size(); ++k)
    attributes[k == 0 ? "alpha" : "beta"] = parameters[k];
  return type.empty() ? x : s.add(type, {x}, attributes);
}

void fused_convolution(Speller& s, const Connections& /*file*/) {
  const Name y = s.add("Conv", {s.in(), s.in(1), s.in(2)},
                       s.kept("auto_pad dilations group kernel_shape pads strides"));
  s.give(activated(s, s.plus(y, s.in(3)), s.get("activation_params", std::vector<float>())));
}

void fused_gemm(Speller& s, const Connections& /*file*/) {
  std::vector<float> parameters;
  for (const auto& [name, value] : s.kept("activation_alpha activation_beta"))
    parameters.push_back(s.get(name, 0.0F));
  if (parameters.size() == 1 && s.kept("activation_alpha").empty())
    throw with("activation_beta alone");
  s.give(
      activated(s, s.add("Gemm", s.node().inputs, s.kept("alpha beta transA transB")), parameters));
}

void fused_matmul(Speller& s, const Connections& /*file*/) {
  if (s.integer("transBatchA", 0) != 0 || s.integer("transBatchB", 0) != 0)
    throw with("transposed batches");
  const auto oriented = [&](size_t k, std::string_view attribute) {
    return s.integer(attribute, 0) != 0 ? s.transposed(s.in(k)) : s.in(k);
  };
  const Name a = oriented(0, "transA");
  s.give(s.add("Mul", {s.add("MatMul", {a, oriented(1, "transB")}), s.real(s.get("alpha", 1.0F))}));
}

template <bool kApproximate>
void gelu(Speller& s, const Connections& /*file*/) {
  s.give(
      s.add("Gelu", {s.plus(s.in(), s.in(1))}, {{"approximate", kApproximate ? "tanh" : "none"}}));
}

}  // namespace

void spell_embedding_norm(Speller& s, const Names& weights, const Name& given_positions) {
  const Name length = s.add("Gather", {s.add("Shape", {s.in()}), s.integer_constant(1)});
  const Name positions =
      !given_positions.empty()
          ? given_positions
          : s.add("Range", {s.integer_constant(0), length, s.integer_constant(1)});
  Name sum = s.add(
      "Add", {s.add("Gather", {weights[0], s.in()}), s.add("Gather", {weights[1], positions})});
  if (s.has(1)) sum = s.add("Add", {sum, s.add("Gather", {weights[2], s.in(1)})});
  s.give(s.add("LayerNormalization", {sum, weights[3], weights[4]},
               {{"epsilon", s.get("epsilon", kEpsilon)}}));
  if (s.has(7))
    s.give(s.add("ReduceSum", {s.in(7), s.integers({1})}, {{"keepdims", int64_t{0}}}), 1);
  s.give(sum, 2);
}

void spell_packed_attention(Speller& s, const Name& product, size_t bias, size_t mask,
                            const Name& score_bias) {
  if (s.integer("do_rotary", 0) != 0) throw with("do_rotary");
  const Integers widths = s.get("qkv_hidden_sizes", Integers());
  const Names qkv = s.add_several(
      3, "Split", {s.plus(product, s.in(bias)), widths.empty() ? "" : s.integers(widths)},
      {{"axis", int64_t{-1}}});
  s.give(attention(s, qkv, s.in(mask), score_bias));
}

Spellings fused_spellings() {
  return {
      {"com.microsoft.Attention", self_attention,
       "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes "
       "rotary_embedding_dim scale unidirectional"},
      {"com.microsoft.MultiHeadAttention", multi_head_attention,
       "mask_filter_value num_heads scale unidirectional"},
      {"com.microsoft.SkipLayerNormalization", skip_norm<true>, "epsilon"},
      {"com.microsoft.SkipSimplifiedLayerNormalization", skip_norm<false>, "epsilon"},
      {"SimplifiedLayerNormalization",
       [](Speller& s, const Connections&) {
         s.give(s.add("RMSNormalization", s.node().inputs, s.kept("axis epsilon")));
       },
       "axis epsilon stash_type"},
      {"com.microsoft.EmbedLayerNormalization",
       [](Speller& s, const Connections&) {
         spell_embedding_norm(s, {s.in(2), s.in(3), s.in(4), s.in(5), s.in(6)}, s.in(8));
       },
       "epsilon mask_index_type"},
      {"com.microsoft.Gelu", gelu<false>},
      {"com.microsoft.BiasGelu", gelu<false>},
      {"com.microsoft.FastGelu", gelu<true>},
      {"com.microsoft.QuickGelu",
       [](Speller& s, const Connections&) {
         s.give(s.add("Swish", {s.in()}, {{"alpha", s.get("alpha", 1.702F)}}));
       },
       "alpha"},
      {"com.microsoft.FusedConv", fused_convolution,
       "activation activation_params auto_pad dilations group kernel_shape pads strides"},
      {"com.microsoft.FusedGemm", fused_gemm,
       "activation activation_alpha activation_beta alpha beta transA transB"},
      {"com.microsoft.FusedMatMul", fused_matmul, "alpha transA transB transBatchA transBatchB"},
  };
}

}  // namespace nntrainer::onnx
