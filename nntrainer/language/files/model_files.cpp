#include "language/files/model_files.h"

#include <filesystem>

#include "base/error.h"
#include "formats/safetensors.h"
#include "language/files/gguf_model.h"
#include "language/files/gguf_text.h"
#include "model/language_model.h"
#include "text/datum_json.h"

namespace nntrainer::language {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMostSettingsBytes = 16 << 20;
// Peaks while a tokenizer is read: SmolLM2's, GPT-2's and BERT's take 2.7 to 4.5 times their JSON,
// and SmolLM2's 4.9 times its GGUF header, which has no spaces or quotes.
constexpr int64_t kMemoryPerJsonByte = 5;
constexpr int64_t kMemoryPerHeaderByte = 8;

std::string read_text_file(const InputFile& file, int64_t limit) {
  refuse_lfs_pointer(file);
  std::string text = file.read_all(limit);
  file.require_unchanged();
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

SafetensorsFile open_weights(const fs::path& folder) {
  for (const char* name : {"model.safetensors", "model.safetensors.index.json"}) {
    if (path_exists(folder / name)) return SafetensorsFile(InputFile(folder / name));
  }
  const bool has_pickle = path_exists(folder / "pytorch_model.bin") ||
                          path_exists(folder / "pytorch_model.bin.index.json");
  throw invalid(
      "there is no model.safetensors or model.safetensors.index.json in it",
      has_pickle
          ? "; pytorch_model.bin is a pickle, which is not read, so save the model as safetensors"
          : "")
      .at(folder.string());
}

ModelFiles open_decoder_folder(const std::string& folder) {
  ModelFiles model;
  const SafetensorsFile weights =
      model.open_folder(folder, [&](const Datum& json) { model.config = read_config(json); });
  try {
    std::map<std::string, Weight> offered;
    for (const auto& [name, source] : weights.tensors()) {
      // A model that was saved without its head has no prefix.
      const bool has_prefix = name.starts_with("model.") || name.starts_with(kHead);
      if (!name.ends_with("rotary_emb.inv_freq"))
        offered.emplace(has_prefix ? name : "model." + name, Weight::of(source));
    }
    // As in transformers, a head that the file has is used even if the config ties it.
    model.config.tied &= !offered.contains(cat(kHead, ".weight"));
    model.take_weights(std::move(offered), &TensorSpec::name);
  } catch (const Error& error) {
    throw error.at(weights.file().name());
  }
  return model;
}

/// Of several templates, the default one.
Datum plain_setting(const Datum& value) {
  if (!value.is_list()) return value.is_object() ? value["content"] : value;
  for (const Datum& named : value.items()) {
    if (named["name"] == "default") return named["template"];
  }
  return {};
}

void add_stop_tokens(const Datum& settings, std::vector<int32_t>& tokens) {
  const Datum ids = settings["eos_token_id"];
  for (const Datum& id : ids.is_list() ? ids.items() : Datum::List{ids}) {
    if (id.is_given()) tokens.push_back(static_cast<int32_t>(id.integer()));
  }
}

}  // namespace

Datum read_json_file(const InputFile& file) {
  try {
    Datum json = parse_json(read_text_file(file, kMostSettingsBytes));
    json.members();
    return json;
  } catch (const Error& error) {
    throw error.at(file.name());
  }
}

SafetensorsFile ModelFiles::open_folder(const std::string& name,
                                        const std::function<void(const Datum&)>& take_config) {
  const fs::path folder = path = name;
  if (!path_exists(folder / "config.json")) {
    throw invalid(!path_exists(folder) ? "there is no such folder"
                  : path_exists(folder / kPeftConfigName)
                      ? "this is an adapter; name its base model, and give this with --delta"
                      : "there is no config.json in it; name a Hugging Face folder, or an .ini, "
                        ".onnx or .gguf file")
        .at(folder.string());
  }
  const InputFile settings(folder / "config.json");
  config_json = read_json_file(settings);
  try {
    take_config(config_json);
  } catch (const Error& error) {
    throw error.at(settings.name());
  }
  SafetensorsFile weights = open_weights(folder);
  files = {settings, weights.file()};
  for (const SafetensorsFile& shard : weights.shards()) files.push_back(shard.file());
  for (const char* text : kTextFileNames) {
    if (path_exists(folder / text)) files.emplace_back(folder / text);
  }
  return weights;
}

const InputFile* ModelFiles::find(std::string_view name) const {
  for (const InputFile& file : files) {
    if (fs::path(file.name()).filename() == name) return &file;
  }
  return nullptr;
}

int64_t ModelFiles::tokenizer_bytes() const {
  if (gguf) return kMemoryPerHeaderByte * gguf->header_bytes();
  return find("tokenizer.json") != nullptr ? kMemoryPerJsonByte * find("tokenizer.json")->size()
                                           : 0;
}

TextFiles ModelFiles::read_text() const {
  if (gguf) return read_gguf_text(*gguf);
  const InputFile* tokenizer = find("tokenizer.json");
  if (tokenizer == nullptr)
    throw invalid("there is no tokenizer.json in it; a tokenizer's save_pretrained writes one")
        .at(path);
  TextFiles text;
  try {
    text.tokenizer = TokenizerFile::parse(read_text_file(*tokenizer, TokenizerFile::kMostBytes));
  } catch (const Error& error) {
    throw error.at(tokenizer->name());
  }
  for (const char* name : {"special_tokens_map.json", "tokenizer_config.json"}) {
    const Datum json = find(name) != nullptr ? read_json_file(*find(name)) : Datum::Members();
    for (const char* key : {"bos_token", "eos_token", "unk_token", "pad_token", "chat_template"}) {
      if (const Datum value = plain_setting(json[key]); value.is_text())
        text.settings = text.settings.with(key, value);
    }
  }
  if (const InputFile* file = find("chat_template.jinja"))
    text.settings = text.settings.with("chat_template", read_text_file(*file, kMostSettingsBytes));
  add_stop_tokens(config_json, text.stop_tokens);
  if (const InputFile* file = find("generation_config.json"))
    add_stop_tokens(read_json_file(*file), text.stop_tokens);
  return text;
}

void ModelFiles::take_weights(std::map<std::string, Weight> offered,
                              std::string TensorSpec::* name) {
  for (const TensorSpec& spec : tensor_specs(config)) {
    const auto found = offered.extract(spec.*name);
    if (!found) throw invalid("the tensor ", spec.*name, " is missing");
    if (found.mapped().shape != spec.shape)
      throw invalid("the tensor ", spec.*name, " is ", found.mapped().shape,
                    ", but the model's settings make it ", spec.shape);
    weights.emplace(spec.name, found.mapped());
  }
  if (offered.empty()) return;
  throw Error(Code::kNotSupported, "the tensor ", offered.begin()->first.substr(0, 200),
              " is no part of a ", config.family, " model with these settings");
}

ModelFiles open_model(const std::string& path) {
  return extension_of(path) == ".gguf" && !is_folder(path) ? open_gguf_model(InputFile(path))
                                                           : open_decoder_folder(path);
}

}  // namespace nntrainer::language
