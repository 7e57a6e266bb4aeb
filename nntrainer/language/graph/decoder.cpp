#include "language/graph/decoder.h"

#include <cmath>

#include "language/graph/adapters.h"
#include "language/graph/gated.h"
#include "language/graph/stored_matrix.h"
#include "language/graph/vocabulary_loss.h"
#include "layers/lora.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/layer_norm.h"
#include "ops/matmul.h"
#include "ops/rotary.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace nntrainer::language {
namespace {

/// Tokens whose logits exist at once.
constexpr int64_t kVocabularyBlock = 2048;

}  // namespace

Value Decoder::find(const std::string& name) const {
  const auto found = tensors_.find(name);
  return found != tensors_.end() ? found->second : Value();
}

const kernels::BlockFormat& Decoder::format(const std::string& module) const {
  return *model_.weights.at(module + ".weight").format;
}

Value Decoder::matrix(const std::string& module) const {
  return stored_matrix(find(module + ".weight"), format(module));
}

Value Decoder::rows(const std::string& module, Value indices) const {
  return decoded_rows(gather(find(module + ".weight"), indices, 0), format(module));
}

Values Decoder::head_blocks() const {
  Values blocks;
  for (int64_t first = 0; first < config_.vocabulary; first += kVocabularyBlock) {
    const int64_t count = std::min(kVocabularyBlock, config_.vocabulary - first);
    blocks.push_back(stored_matrix(slice(find(head_module() + ".weight"), 0, first, count),
                                   format(head_module())));
  }
  return blocks;
}

Value Decoder::with_adapter(const std::string& module, Value x, Value y) const {
  const AdapterSite site{{module + ".weight", {}, {}}};
  if (!find(site.down())) return y;
  return y + low_rank_term(x, find(site.down()), find(site.up()), adapter_scale_, true);
}

Value Decoder::project(const std::string& module, Value x) const {
  return with_adapter(module, x, linear(x, matrix(module), find(module + ".bias"), true));
}

Value Decoder::normalize(const std::string& module, Value x) const {
  const Value weight = find(module + ".weight");
  const Value heads = reshape(x, {product(x.dims()) / weight.dim(0), weight.dim(0)});
  return reshape(rms_norm(heads, config_.is_gemma() ? weight + 1 : weight, config_.epsilon),
                 x.dims());
}

Value Decoder::embed(Value tokens) const {
  const AdapterSite site{{cat(kEmbedding, ".weight"), {}, {}}};
  Value x = rows(kEmbedding, tokens);
  if (find(site.down()))
    x = x + linear(gather(find(site.down()), tokens, 0) * adapter_scale_, find(site.up()));
  return config_.is_gemma() ? x * std::sqrt(static_cast<double>(config_.hidden)) : x;
}

Value Decoder::attention_heads(int64_t layer, Value x, Value positions,
                               const Attend& attend) const {
  const std::string prefix = layer_prefix(layer) + "self_attn.";
  const bool slides = config_.slides[layer];
  const auto turned = [&](const char* letter) {
    Value heads = project(cat(prefix, letter, "_proj"), x);
    if (config_.head_norms) heads = normalize(cat(prefix, letter, "_norm"), heads);
    return rotary(
        heads, positions,
        (slides ? config_.sliding_rotary : config_.full_rotary).frequencies(config_.head_width));
  };
  const Value q = turned("q");
  const Value k = turned("k");
  return attend(layer, q, k, project(prefix + "v_proj", x),
                {config_.heads, config_.attention_scale, true, config_.key_heads,
                 slides ? config_.window : 0});
}

Value Decoder::states(Value tokens, Value positions, const Attend& attend, const Pick& pick) const {
  const bool is_gemma = config_.is_gemma();
  Value x = embed(tokens);
  for (int64_t layer = 0; layer < config_.layers; ++layer) {
    const std::string prefix = layer_prefix(layer);
    Value y = attention_heads(layer, normalize(prefix + "input_layernorm", x), positions, attend);
    if (layer + 1 == config_.layers) {
      // From here on no row depends on another.
      x = pick(x);
      y = pick(y);
    }
    y = project(prefix + "self_attn.o_proj", y);
    x = x + (is_gemma ? normalize(prefix + "post_attention_layernorm", y) : y);

    y = normalize(prefix + (is_gemma ? "pre_feedforward_layernorm" : "post_attention_layernorm"),
                  x);
    const Value gate = project(prefix + "mlp.gate_proj", y);
    const Value up = project(prefix + "mlp.up_proj", y);
    y = project(prefix + "mlp.down_proj", gated(config_.activation, gate, up));
    x = x + (is_gemma ? normalize(prefix + "post_feedforward_layernorm", y) : y);
  }
  return normalize("model.norm", x);
}

Value Decoder::logits(Value states) const {
  Values blocks;
  for (const Value block : head_blocks()) blocks.push_back(linear(states, block, {}, true));
  return with_adapter(kHead, states, concat(blocks, 1));
}

Value Decoder::losses(Value states, Value targets, bool training) const {
  if (!states.graph().simplifies() || find(cat(kHead, ".lora_A.weight")))
    return -gather_elements(log_softmax(logits(states)), reshape(targets, {targets.dim(0), 1}), 1);
  return vocabulary_losses(states, head_blocks(), rows(head_module(), targets), targets, training);
}

}  // namespace nntrainer::language
