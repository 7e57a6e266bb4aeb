#include "language/encoder/encoder_files.h"

#include <filesystem>

#include "base/error.h"

namespace nntrainer::language {
namespace {

constexpr int64_t kMostLayers = 256;

constexpr EncoderNames kBert{"hidden_size",
                             "intermediate_size",
                             "num_hidden_layers",
                             "num_attention_heads",
                             "hidden_act",
                             "encoder.layer.",
                             "attention.self.query",
                             "attention.self.key",
                             "attention.self.value",
                             "attention.output.dense",
                             "attention.output.LayerNorm",
                             "intermediate.dense",
                             "output.dense",
                             "output.LayerNorm"};
constexpr EncoderNames kDistilBert{"dim",
                                   "hidden_dim",
                                   "n_layers",
                                   "n_heads",
                                   "activation",
                                   "transformer.layer.",
                                   "attention.q_lin",
                                   "attention.k_lin",
                                   "attention.v_lin",
                                   "attention.out_lin",
                                   "sa_layer_norm",
                                   "ffn.lin1",
                                   "ffn.lin2",
                                   "output_layer_norm"};

std::string activation_of(const std::string& name) {
  if (name == "gelu" || name == "relu") return name;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh") return "tanh_gelu";
  throw Error(Code::kNotSupported, "the activation ", name.substr(0, 100), " is not supported");
}

void read_settings(EncoderFiles& encoder, const Datum& config, const std::string& family) {
  if (family != "bert" && family != "distilbert" && family != "roberta") {
    throw Error(Code::kNotSupported, "the model_type ", family.substr(0, 100),
                " is no text encoder that is supported; those are bert, distilbert and roberta");
  }
  if (config["is_decoder"].is_true() ||
      config["position_embedding_type"].or_else("absolute") != "absolute")
    throw Error(Code::kNotSupported, "only encoders with absolute positions are supported");
  const auto number = [&](std::string_view key, const Datum& fallback, int64_t least = 1) {
    const int64_t value = config[key].or_else(fallback.or_else(config[key])).integer();
    if (value < least || value > INT32_MAX) throw invalid(key, " cannot be ", value);
    return value;
  };
  const EncoderNames& names = *(encoder.names = family == "distilbert" ? &kDistilBert : &kBert);
  encoder.width = number(names.width, {});
  encoder.inner_width = number(names.inner_width, {});
  encoder.layers = number(names.layers, {});
  encoder.heads = number(names.heads, {});
  encoder.vocabulary = number("vocab_size", {});
  encoder.positions = number("max_position_embeddings", 512);
  encoder.token_types = family == "distilbert" ? 0 : number("type_vocab_size", 2);
  encoder.pad_token = static_cast<int32_t>(number("pad_token_id", family == "roberta" ? 1 : 0, 0));
  encoder.first_position = family == "roberta" ? int64_t{encoder.pad_token} + 1 : 0;
  encoder.epsilon = config["layer_norm_eps"].or_else(1e-12).real();
  encoder.activation = activation_of(config[names.activation].or_else("gelu").text());
  if (encoder.layers > kMostLayers)
    throw invalid("it has more layers than the limit of ", kMostLayers);
  if (encoder.width % encoder.heads != 0 || encoder.pad_token >= encoder.vocabulary ||
      encoder.first_position >= encoder.positions) {
    throw invalid("its heads, padding token or positions do not suit its sizes");
  }
}

/// The first BERT files have TensorFlow's names for a norm's tensors.
std::string plain_name(std::string name, const std::string& family) {
  if (name.starts_with(family + ".")) name.erase(0, family.size() + 1);
  for (const auto& [old, now] : {std::pair{".gamma", ".weight"}, {".beta", ".bias"}}) {
    if (name.ends_with(old)) name.replace(name.rfind('.'), std::string::npos, now);
  }
  return name;
}

}  // namespace

EncoderFiles open_encoder(const std::string& path) {
  EncoderFiles encoder{};
  std::string family;
  const SafetensorsFile weights = encoder.folder.open_folder(path, [&](const Datum& config) {
    read_settings(encoder, config, family = config["model_type"].text());
  });
  for (const auto& [name, source] : weights.tensors())
    encoder.tensors.emplace(plain_name(name, family), source);
  return encoder;
}

}  // namespace nntrainer::language
