#include "layers/types/backbone.h"

#include "base/system/optional_library.h"

namespace nntrainer {
namespace {

Values imported_backbone(Scope& scope, std::string_view type) {
  for (const std::string_view key : {"lora_rank", "lora_alpha"}) {
    if (scope.has(key) && !scope.has("lora"))
      throw scope.error(key, "needs lora, which names the matrices");
  }
  if (scope.has("mask") && scope.word("pool") == "none")
    throw scope.error("mask", "needs pool, which says what to make of the tokens");
  return optional_library<Importer>().build_backbone(scope, type);
}

Values language_model(Scope& scope) {
  if (scope.trainable())
    throw scope.error("trainable", "is not supported: only adapters train; remove the key");
  for (const std::string_view key :
       {"activation", "flatten", "distribute", "input_shape", "shared_from"}) {
    if (scope.has(key))
      throw scope.error(key, "does not apply to a language model; remove the key");
  }
  scope.refuse_bin("a .bin file cannot hold a language model; use .safetensors");
  return optional_library<LanguageLibrary>().build(scope);
}

Values text_encoder(Scope& scope) {
  if (scope.has("input_shape"))
    throw scope.error("input_shape", "does not apply to a text encoder; remove the key");
  scope.refuse_bin("a .bin file cannot hold a text encoder; use .safetensors");
  return optional_library<LanguageLibrary>().build_encoder(scope);
}

Keys text_encoder_keys() {
  return {
      {"model_path", Kind::kText, kRequired,
       "a Hugging Face folder; backbone = FOLDER beside pool says the same"},
      {"pool", Kind::kChoice, kRequired, "the first or the mean of a text's tokens", "first mean"},
      {"lora", Kind::kText, kOptional, "adds an adapter to the matrices that these patterns match"},
      {"lora_rank", Kind::kCount, "8", "the rank of each adapter"},
      {"lora_alpha", Kind::kPositive, kOptional, "scales the adapters by this / lora_rank"},
      {"typical_extent", Kind::kCount, "32",
       "stands for the length of a text where there are none, as in check"},
      {"trainable", Kind::kFlag, "false", "true trains every weight"},
  };
}

Keys language_model_keys() {
  return {
      {"model_path", Kind::kText, kRequired,
       "a Hugging Face folder or a .gguf file; backbone = PATH says the same"},
      {"lora", Kind::kText, kOptional,
       "patterns for the matrices that get adapters, or none; by default all linear layers but the "
       "output"},
      {"lora_rank", Kind::kCount, "8", "the rank of each adapter"},
      {"lora_alpha", Kind::kPositive, kOptional, "scales the adapters by this / lora_rank"},
      {"typical_extent", Kind::kCount, "256",
       "stands for the length of a sample where there are none, as in check"},
      {"trainable", Kind::kFlag, "false", "must stay false: only adapters train"},
  };
}

}  // namespace

std::vector<LayerType> backbone_layers() {
  const Keys keys = {
      {"model_path", Kind::kText, kRequired, "the file; backbone = FILE says the same"},
      {"pool", Kind::kChoice, "none",
       "makes one vector of a sequence: the first or the mean of its tokens, without the padding",
       "none first mean"},
      {"mask", Kind::kText, kOptional,
       "for pool: the input or tensor that is 0 for padding, not NAME if it is 0 for tokens, or "
       "none; by default the graph tells"},
      {"lora_rank", Kind::kCount, "8", "the rank of each adapter"},
      {"lora_alpha", Kind::kPositive, kOptional, "scales the adapters by this / lora_rank"},
      {"typical_extent", Kind::kCount, "128",
       "stands for a symbolic length or image size where there are no samples, as in check"},
      {"weight_decay", Kind::kNonNegative, "0", "adds this times a weight to its gradient"},
      {"cut", Kind::kText, kOptional,
       "the tensors or nodes whose results the layer gives; by default the file's outputs"},
      {"trainable", Kind::kFlag, "false", "true trains every weight, unless a key below chooses"},
      {"train_from", Kind::kText, kOptional, "trains this node and all after it"},
      {"train", Kind::kText, kOptional, "trains the nodes and weights that these patterns match"},
      {"train_biases", Kind::kFlag, "false", "trains every bias"},
      {"lora", Kind::kText, kOptional, "adds an adapter to the matrices that these patterns match"},
  };
  return {
      {std::string(kOnnxType),
       "The graph and weights of an ONNX file, any part of which can train.", keys,
       [](Scope& scope) { return imported_backbone(scope, kOnnxType); }, 0, kAnyNumber},
      {std::string(kTfliteType), "The same for a TFLite file.", keys,
       [](Scope& scope) { return imported_backbone(scope, kTfliteType); }, 0, kAnyNumber},
      {std::string(kTextEncoderType),
       "A pretrained BERT, DistilBERT or RoBERTa with its tokenizer. It makes a vector of a text.",
       text_encoder_keys(), text_encoder, 0, 0},
      {std::string(kLanguageModelType),
       "A pretrained decoder with its tokenizer, adapters and loss. It is the model's only layer.",
       language_model_keys(), language_model, 0, 0}};
}

std::string_view backbone_type(const std::string& path) {
  const std::string extension = extension_of(path);
  if (extension == ".gguf" || path.ends_with('/') || is_folder(path)) return kLanguageModelType;
  return extension == ".onnx" ? kOnnxType : extension == ".tflite" ? kTfliteType : "";
}

Description describe_backbone(const std::string& path) {
  Description description{{}, path};
  description.section("model").set("batch_size",
                                   backbone_type(path) == kLanguageModelType ? "2" : "16");
  description.section("backbone").set("backbone", path);
  return description;
}

}  // namespace nntrainer
