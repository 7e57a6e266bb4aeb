#include "language/files/gguf_model.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace nntrainer::language {
namespace {

using enum GgufType;

constexpr const char* kFactorsName = "rope_freqs.weight";

struct SizeKey {
  const char* gguf;
  const char* json;
  int64_t Config::* field;
};

constexpr SizeKey kSizeKeys[] = {
    {"context_length", "max_position_embeddings", &Config::context},
    {"embedding_length", "hidden_size", &Config::hidden},
    {"feed_forward_length", "intermediate_size", &Config::inner},
    {"block_count", "num_hidden_layers", &Config::layers},
    {"attention.head_count", "num_attention_heads", &Config::heads},
    {"attention.head_count_kv", "num_key_value_heads", &Config::key_heads},
    {"attention.key_length", "head_dim", &Config::head_width},
};

/// llama.cpp does not read it from the file, but tells the 27B model by its layers.
int64_t gemma_query_scalar(const Config& config) {
  constexpr int64_t kLayersOf27B = 62;
  return config.layers == kLayersOf27B ? std::max<int64_t>(config.hidden / config.heads, 1)
                                       : config.head_width;
}

Datum rotary_json(const std::function<Datum(const char*)>& key, double base) {
  const Datum factor = key("rope.scaling.factor").or_else(key("rope.scale_linear")).or_else(1);
  const Datum type = key("rope.scaling.type").or_else("linear");
  const bool is_plain = type == "none" || (type == "linear" && (factor == 0 || factor == 1));
  const Datum json = Datum::Members{{"rope_type", is_plain ? "default" : type},
                                    {"rope_theta", key("rope.freq_base").or_else(base)}};
  return is_plain ? json : json.with("factor", factor);
}

Datum config_json(const GgufFile& file) {
  const std::string family = file["general.architecture"].text();
  if (family != "llama" && family != "qwen2" && family != "qwen3" && family != "gemma3") {
    throw Error(Code::kNotSupported, "the architecture ", family.substr(0, 100),
                " is not supported; use llama (which Mistral is too), qwen2, qwen3 or gemma3");
  }
  const auto key = [&](const char* name) { return file[cat(family, ".", name)]; };
  const auto has = [&](const char* tensor) { return file.tensors().contains(tensor); };
  for (const char* name : {"expert_count", "final_logit_softcapping", "attn_logit_softcapping"}) {
    if (key(name).is_true())
      throw Error(Code::kNotSupported, family, ".", name, " is not supported");
  }
  if (!has("token_embd.weight")) throw invalid("the tensor token_embd.weight is missing");
  Datum json = Datum::Members{
      {"model_type", family == "gemma3" ? "gemma3_text" : family},
      {"architectures",
       Datum::List{cat(static_cast<char>(family[0] - 'a' + 'A'), family.substr(1), "ForCausalLM")}},
      {"vocab_size", file.tensors().at("token_embd.weight").shape[0]},
      {"tie_word_embeddings", !has("output.weight")},
      {"attention_bias", has("blk.0.attn_output.bias")},
      {"mlp_bias", has("blk.0.ffn_up.bias")},
      {"rms_norm_eps", key("attention.layer_norm_rms_epsilon").real()},
      {"rope_parameters", rotary_json(key, 1e4)},
      {"bos_token_id", file["tokenizer.ggml.bos_token_id"].or_else(nullptr)},
      {"eos_token_id", file["tokenizer.ggml.eos_token_id"].or_else(nullptr)},
  };
  for (const SizeKey& size : kSizeKeys)
    json = json.with(size.json, key(size.gguf).or_else(nullptr));
  if (family == "gemma3") {
    const Datum window = key("attention.sliding_window");
    const Datum local = Datum::Members{{"rope_type", "default"},
                                       {"rope_theta", key("rope.freq_base_swa").or_else(1e4)}};
    json = json.with("sliding_window", window.is_true() ? window : nullptr)
               .with("sliding_window_pattern", key("attention.sliding_window_pattern"))
               .with("rope_parameters", Datum::Members{{"full_attention", json["rope_parameters"]},
                                                       {"sliding_attention", local}});
  }
  const Config config = read_config(json);
  for (const char* name : {"rope.dimension_count", "attention.value_length"}) {
    if (key(name).or_else(config.head_width) != config.head_width)
      throw Error(Code::kNotSupported, family, ".", name,
                  " differs from the width of a head, which is not supported");
  }
  json = json.with("head_dim", config.head_width).with("num_key_value_heads", config.key_heads);
  return config.is_gemma() ? json.with("query_pre_attn_scalar", gemma_query_scalar(config)) : json;
}

/// A file has the factors themselves, but config.json only the settings that Llama 3 makes them
/// from.
void adopt_rotary_factors(const Weight& stored, ModelFiles& model) {
  if (stored.shape != Shape{model.config.head_width / 2})
    throw invalid("the tensor ", kFactorsName, " is ", stored.shape);
  const Tensor numbers = stored.as_float32().load();
  const std::vector<float> factors(numbers.data(), numbers.data() + numbers.count());
  if (!std::ranges::all_of(factors,
                           [](float factor) { return factor > 0 && std::isfinite(factor); }))
    throw invalid("the tensor ", kFactorsName, " is damaged");
  const Datum json = model.config_json.with(
      "rope_parameters", Datum::Members{{"rope_type", "llama3"},
                                        {"rope_theta", model.config.full_rotary.base},
                                        {"factor", double{std::ranges::max(factors)}},
                                        {"low_freq_factor", 1.0},
                                        {"high_freq_factor", 4.0},
                                        {"original_max_position_embeddings", 8192}});
  const bool is_usual =
      std::ranges::equal(read_config(json).full_rotary.factors, factors,
                         [](float a, float b) { return std::abs(a - b) < 1e-4F * b; });
  model.config_json = is_usual && model.config.full_rotary.linear_factor == 1 ? json : Datum();
  model.config.full_rotary.factors = factors;
}

/// Returns false if llama.cpp's pattern of one full layer after some sliding ones cannot say it.
bool describe_windows(const Config& config,
                      const std::function<void(const char*, GgufType, const Datum&)>& set) {
  const int64_t period =
      std::find(config.slides.begin(), config.slides.end(), false) - config.slides.begin() + 1;
  for (int64_t layer = 0; layer < config.layers; ++layer) {
    if (config.slides[layer] != ((layer + 1) % period != 0)) return false;
  }
  if (period == 1) return true;
  set("attention.sliding_window", kU32, config.window);
  set("attention.sliding_window_pattern", kU32, period);
  set("rope.freq_base_swa", kF32, config.sliding_rotary.base);
  return config.sliding_rotary.linear_factor == 1 && config.sliding_rotary.factors.empty();
}

}  // namespace

ModelFiles open_gguf_model(InputFile input) {
  ModelFiles model{.path = input.name(), .files = {input}};
  const GgufFile& file = model.gguf.emplace(std::move(input));
  try {
    if (file["general.type"] == "adapter")
      throw invalid("this is an adapter for llama.cpp, and no model");
    if (file["split.count"].or_else(1).integer() > 1)
      throw Error(Code::kNotSupported,
                  "this is one of several parts; join them with llama-gguf-split --merge");
    model.config_json = config_json(file);
    model.config = read_config(model.config_json);
    std::map<std::string, Weight> offered = file.tensors();
    if (const auto factors = offered.extract(kFactorsName))
      adopt_rotary_factors(factors.mapped(), model);
    model.take_weights(std::move(offered), &TensorSpec::gguf_name);
  } catch (const Error& error) {
    throw error.at(model.path);
  }
  for (const TensorSpec& spec : tensor_specs(model.config)) {
    Weight& weight = model.weights.at(spec.name);
    if (spec.shape.rank() == 1 && weight.is_quantized()) weight = weight.as_float32();
    if (spec.rotary_heads > 0) weight = weight.with_pairs(spec.rotary_heads, false);
    if (!model.config.is_gemma() || !spec.is_norm()) continue;
    weight = weight.as_float32([width = spec.shape[0]](int64_t /*row*/, float* numbers) {
      std::for_each_n(numbers, width, [](float& number) { number -= 1; });
    });
  }
  return model;
}

std::string gguf_architecture(const Config& config) {
  return config.is_gemma() ? "gemma3" : config.family == "mistral" ? "llama" : config.family;
}

void describe_decoder(const Config& config, GgufWriter& file) {
  const std::string family = gguf_architecture(config);
  const auto set = [&](const char* key, GgufType type, const Datum& value) {
    file.set(cat(family, ".", key), type, value);
  };
  const auto refuse = [](std::string_view what) {
    return Error(Code::kNotSupported, "llama.cpp cannot run this model's ", what,
                 "; export it as a folder");
  };
  if (config.activation != (config.is_gemma() ? "tanh_gelu" : "swish")) throw refuse("activation");
  if (config.output_bias && family != "llama") throw refuse("attention_bias");
  file.set("general.architecture", kString, family);
  file.set("general.type", kString, "model");
  for (const SizeKey& size : kSizeKeys) set(size.gguf, kU32, config.*size.field);
  set("attention.value_length", kU32, config.head_width);
  set("rope.dimension_count", kU32, config.head_width);
  set("attention.layer_norm_rms_epsilon", kF32, config.epsilon);
  set("rope.freq_base", kF32, config.full_rotary.base);
  if (config.full_rotary.linear_factor != 1) {
    set("rope.scaling.type", kString, "linear");
    set("rope.scaling.factor", kF32, config.full_rotary.linear_factor);
  }
  if (const std::vector<float>& factors = config.full_rotary.factors; !factors.empty()) {
    if (family != "llama") throw refuse("rope_type");
    const Tensor numbers = Tensor::uninitialized({std::ssize(factors)});
    std::ranges::copy(factors, numbers.data());
    file.add(kFactorsName, Weight::of(TensorSource::of(kFactorsName, numbers)));
  }
  if (config.is_gemma()) {
    if (!describe_windows(config, set)) throw refuse("sliding windows");
  } else if (std::count(config.slides.begin(), config.slides.end(), true) > 0) {
    // It has no window for these families, which changes nothing up to this length.
    set("context_length", kU32, std::min(config.context, config.window));
  }
}

Weight gguf_weight(const Config& config, const TensorSpec& spec, const Weight& weight) {
  if (config.is_gemma() && spec.is_norm()) {
    // The queries' norm makes up for a scale of the scores other than the one that llama.cpp
    // assumes.
    const double scale =
        config.attention_scale * std::sqrt(static_cast<double>(gemma_query_scalar(config)));
    const float factor = spec.name.ends_with("q_norm.weight") ? static_cast<float>(scale) : 1;
    return weight.as_float32([factor, width = spec.shape[0]](int64_t /*row*/, float* numbers) {
      std::for_each_n(numbers, width, [&](float& number) { number = (number + 1) * factor; });
    });
  }
  const Weight stored = spec.shape.rank() == 1 ? weight.as_float32() : weight;
  return spec.rotary_heads > 0 ? stored.with_pairs(spec.rotary_heads, true) : stored;
}

}  // namespace nntrainer::language
