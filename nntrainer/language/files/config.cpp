#include "language/files/config.h"

#include <cmath>
#include <map>
#include <numbers>

#include "base/error.h"
#include "ops/rotary.h"
#include "text/datum_json.h"

namespace nntrainer::language {
namespace {

constexpr int64_t kMostLayers = 256;
constexpr int64_t kMostHeadWidth = 4096;
constexpr int64_t kMostExtent = 1 << 24;  // float32 holds each token and position up to here

/// What transformers assumes where a family's config.json is silent.
const std::map<std::string, std::string_view>& family_defaults() {
  static const std::map<std::string, std::string_view> kDefaults = {
      {"llama", R"({"max_position_embeddings": 2048})"},
      {"mistral",
       R"({"max_position_embeddings": 131072, "num_key_value_heads": 8, "sliding_window": 4096})"},
      {"qwen2",
       R"({"max_position_embeddings": 32768, "num_key_value_heads": 32, "sliding_window": 4096})"},
      {"qwen3",
       R"({"max_position_embeddings": 32768, "num_key_value_heads": 32, "sliding_window": 4096, "head_dim": 128})"},
      {"gemma3_text",
       R"({"max_position_embeddings": 131072, "num_key_value_heads": 4, "sliding_window": 4096,
          "head_dim": 256, "vocab_size": 262208, "num_attention_heads": 8, "tie_word_embeddings": true})"},
  };
  return kDefaults;
}

Error unsupported(std::string_view key, const Datum& value) {
  return Error(Code::kNotSupported, key, " = ", json_text(value).bytes.substr(0, 100),
               " is not supported");
}

int64_t count(const Datum& json, std::string_view key, const Datum& fallback = {},
              int64_t most = kMostExtent) {
  const Datum value = json[key].or_else(fallback);
  if (value.is(Datum::Kind::kInteger) && value.integer() >= 1 && value.integer() <= most)
    return value.integer();
  throw invalid(key,
                value.is_given() ? cat(" must be a whole number from 1 to ", most) : " is missing");
}

double positive(const Datum& json, std::string_view key, const Datum& fallback = {}) {
  const Datum value = json[key].or_else(fallback);
  if (value.is_number() && value.real() > 0 && std::isfinite(static_cast<float>(value.real())))
    return value.real();
  throw invalid(key, value.is_given() ? " must be a number above 0" : " is missing");
}

void refuse_other_maths(const Datum& json) {
  for (const char* key : {"quantization_config", "quantization", "num_local_experts", "num_experts",
                          "rope_interleaved", "attn_logit_softcapping", "final_logit_softcapping",
                          "use_bidirectional_attention", "clip_qkv", "alibi", "no_rope_layers"}) {
    if (json[key].is_true()) throw unsupported(key, json[key]);
  }
  for (const char* key : {"partial_rotary_factor", "is_causal"}) {
    if (json[key].or_else(1) != 1) throw unsupported(key, json[key]);
  }
}

/// Long waves are stretched by `factor`, short ones stay, and those between are blended.
std::vector<float> llama3_factors(const Datum& settings, const Config& config, double base) {
  const double factor = positive(settings, "factor");
  const double low = positive(settings, "low_freq_factor");
  const double high = positive(settings, "high_freq_factor");
  const double context = positive(settings, "original_max_position_embeddings", config.context);
  std::vector<float> factors;
  for (const float frequency : rotary_frequencies(config.head_width, base)) {
    const double turns = context * frequency / (2 * std::numbers::pi);
    const double kept = turns <= low ? 0 : turns >= high ? 1 : (turns - low) / (high - low);
    factors.push_back(static_cast<float>(1 / ((1 - kept) / factor + kept)));
  }
  return factors;
}

RotaryConfig read_rotary(const Datum& settings, const Datum& base, const Config& config) {
  refuse_other_maths(settings);
  RotaryConfig rotary{positive(settings, "rope_theta", base), 1, {}};
  const Datum type = settings["rope_type"].or_else(settings["type"]).or_else("default");
  if (type == "linear") {
    rotary.linear_factor = positive(settings, "factor");
  } else if (type == "llama3") {
    rotary.factors = llama3_factors(settings, config, rotary.base);
  } else if (type != "default") {
    throw unsupported("rope_type", type);
  }
  return rotary;
}

void read_rotaries(const Datum& json, Config& config) {
  const Datum settings = json["rope_scaling"].or_else(json["rope_parameters"]);
  if (!config.is_gemma() && settings["full_attention"].is_given())
    throw unsupported("rope_parameters", settings);
  const Datum base = json["rope_theta"].or_else(config.is_gemma() ? 1e6 : 1e4);
  config.full_rotary = read_rotary(settings["full_attention"].or_else(settings), base, config);
  config.sliding_rotary = config.is_gemma()
                              ? read_rotary(json["rope_parameters"]["sliding_attention"],
                                            json["rope_local_base_freq"].or_else(1e4), config)
                              : config.full_rotary;
}

void read_windows(const Datum& json, Config& config) {
  config.slides.assign(config.layers, false);
  const bool is_qwen = config.family.starts_with("qwen");
  if (config.family == "llama" || !json["sliding_window"].is_given() ||
      (is_qwen && !json["use_sliding_window"].is_true()))
    return;
  config.window = count(json, "sliding_window");
  const Datum types = json["layer_types"];
  if (types.is_given() && std::ssize(types.items()) != config.layers)
    throw invalid("layer_types must have an entry for each of the ", config.layers, " layers");
  for (int64_t layer = 0; layer < config.layers; ++layer) {
    if (types.is_given()) {
      const Datum& type = types.items()[layer];
      if (type != "sliding_attention" && type != "full_attention")
        throw unsupported("layer_types", type);
      config.slides[layer] = type == "sliding_attention";
    } else if (config.is_gemma()) {
      config.slides[layer] = (layer + 1) % count(json, "sliding_window_pattern", 6) != 0;
    } else {
      config.slides[layer] = !is_qwen || layer >= json["max_window_layers"].or_else(28).integer();
    }
  }
}

std::string read_activation(const Datum& json, bool is_gemma) {
  static const std::map<std::string, const char*> kNames = {{"silu", "swish"},
                                                            {"swish", "swish"},
                                                            {"gelu", "gelu"},
                                                            {"relu", "relu"},
                                                            {"gelu_pytorch_tanh", "tanh_gelu"},
                                                            {"gelu_new", "tanh_gelu"}};
  const char* key = is_gemma ? "hidden_activation" : "hidden_act";
  const Datum name = json[key].or_else(is_gemma ? "gelu_pytorch_tanh" : "silu");
  if (!kNames.contains(name.text())) throw unsupported(key, name);
  return kNames.at(name.text());
}

}  // namespace

std::vector<float> RotaryConfig::frequencies(int64_t head_width) const {
  std::vector<float> all = rotary_frequencies(head_width, base);
  for (size_t k = 0; k < all.size(); ++k)
    all[k] /= factors.empty() ? static_cast<float>(linear_factor)
                              : factors[k] * static_cast<float>(linear_factor);
  return all;
}

Config read_config(const Datum& given) {
  Config config{};
  config.family = given["model_type"].text();
  if (!family_defaults().contains(config.family)) {
    throw Error(Code::kNotSupported, "the model_type ", config.family.substr(0, 100),
                " is not supported; the families are llama, mistral, qwen2, qwen3 and gemma3_text",
                config.family.find("bert") != std::string::npos
                    ? ". A text encoder is a backbone with pool = mean and a head after it"
                    : "");
  }
  Datum json = given;
  const Datum defaults = parse_json(family_defaults().at(config.family));
  for (const auto& [key, value] : defaults.members()) {
    if (json[key.text()].is(Datum::Kind::kUndefined)) json = json.with(key, value);
  }
  refuse_other_maths(json);
  config.vocabulary = count(json, "vocab_size");
  config.hidden = count(json, "hidden_size");
  config.inner = count(json, "intermediate_size");
  config.layers = count(json, "num_hidden_layers", {}, kMostLayers);
  config.heads = count(json, "num_attention_heads");
  config.key_heads = count(json, "num_key_value_heads", config.heads);
  config.head_width = count(json, "head_dim", config.hidden / config.heads, kMostHeadWidth);
  config.context = count(json, "max_position_embeddings");
  if (config.heads % config.key_heads != 0)
    throw invalid("num_key_value_heads must divide num_attention_heads");
  if (config.head_width % 2 != 0) throw invalid("head_dim must be even");
  config.epsilon = positive(json, "rms_norm_eps", 1e-6);
  config.attention_scale =
      1 / std::sqrt(config.is_gemma() ? positive(json, "query_pre_attn_scalar", 256)
                                      : static_cast<double>(config.head_width));
  config.activation = read_activation(json, config.is_gemma());
  config.tied = json["tie_word_embeddings"].is_true();
  config.output_bias =
      json["attention_bias"].is_true() && config.family != "mistral" && config.family != "qwen2";
  config.projection_bias = config.output_bias || config.family == "qwen2";
  config.mlp_bias = config.family == "llama" && json["mlp_bias"].is_true();
  config.head_norms = config.family == "qwen3" || config.is_gemma();
  read_rotaries(json, config);
  read_windows(json, config);
  return config;
}

std::string layer_prefix(int64_t layer) { return cat("model.layers.", layer, "."); }

std::vector<TensorSpec> tensor_specs(const Config& c) {
  std::vector<TensorSpec> specs;
  std::string prefix;
  std::string gguf_prefix;
  const auto add = [&](const char* name, const char* gguf_name, const Shape& shape,
                       bool has_bias = false, int64_t heads = 0) {
    if (c.family != "llama" && c.family != "mistral") heads = 0;
    specs.push_back(
        {cat(prefix, name, ".weight"), cat(gguf_prefix, gguf_name, ".weight"), shape, heads});
    if (has_bias)
      specs.push_back(
          {cat(prefix, name, ".bias"), cat(gguf_prefix, gguf_name, ".bias"), {shape[0]}, heads});
  };
  add(kEmbedding, "token_embd", {c.vocabulary, c.hidden});
  add("model.norm", "output_norm", {c.hidden});
  if (!c.tied) add(kHead, "output", {c.vocabulary, c.hidden});
  for (int64_t layer = 0; layer < c.layers; ++layer) {
    prefix = layer_prefix(layer);
    gguf_prefix = cat("blk.", layer, ".");
    add("input_layernorm", "attn_norm", {c.hidden});
    add("self_attn.q_proj", "attn_q", {c.heads * c.head_width, c.hidden}, c.projection_bias,
        c.heads);
    add("self_attn.k_proj", "attn_k", {c.key_heads * c.head_width, c.hidden}, c.projection_bias,
        c.key_heads);
    add("self_attn.v_proj", "attn_v", {c.key_heads * c.head_width, c.hidden}, c.projection_bias);
    if (c.head_norms) {
      add("self_attn.q_norm", "attn_q_norm", {c.head_width});
      add("self_attn.k_norm", "attn_k_norm", {c.head_width});
    }
    add("self_attn.o_proj", "attn_output", {c.hidden, c.heads * c.head_width}, c.output_bias);
    add("post_attention_layernorm", c.is_gemma() ? "post_attention_norm" : "ffn_norm", {c.hidden});
    if (c.is_gemma()) {
      add("pre_feedforward_layernorm", "ffn_norm", {c.hidden});
      add("post_feedforward_layernorm", "post_ffw_norm", {c.hidden});
    }
    add("mlp.gate_proj", "ffn_gate", {c.inner, c.hidden}, c.mlp_bias);
    add("mlp.up_proj", "ffn_up", {c.inner, c.hidden}, c.mlp_bias);
    add("mlp.down_proj", "ffn_down", {c.hidden, c.inner}, c.mlp_bias);
  }
  return specs;
}

}  // namespace nntrainer::language
