#include "language/exchange/peft.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/hash.h"
#include "base/system/log.h"
#include "model/model.h"
#include "model/weights/delta.h"
#include "model/weights/layer_keys.h"
#include "text/datum_json.h"

namespace nntrainer::language {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "base_model.model.";
constexpr std::string_view kBaseLayer = ".base_layer";

/// What scales the adapters in our terms, times their rank.
double peft_alpha(const InputFile& file) {
  const Datum json = read_json_file(file);
  try {
    if (json["peft_type"].or_else("LORA") != "LORA")
      throw Error(Code::kNotSupported, "peft_type = ", python_text(json["peft_type"]).bytes,
                  " is not supported, only LORA");
    for (const char* key :
         {"use_dora", "modules_to_save", "rank_pattern", "alpha_pattern", "lora_bias",
          "layer_replication", "trainable_token_indices", "target_parameters",
          "alora_invocation_tokens", "use_qalora", "use_bdlora", "arrow_config"}) {
      if (json[key].is_true()) throw Error(Code::kNotSupported, key, " is not supported");
    }
    if (json["bias"].or_else("none") != "none")
      throw Error(Code::kNotSupported, "bias is not supported, unless it is none");
    // The others change the base model's matrices as the adapter is loaded.
    const Datum start = json["init_lora_weights"];
    if (start.is_text() && start != "gaussian" && start != "eva" && start != "orthogonal")
      throw Error(Code::kNotSupported, "init_lora_weights = ", start.text(),
                  " is not supported; convert the adapter to plain LoRA with PEFT");
    return json["lora_alpha"].or_else(8).real() *
           (json["use_rslora"].is_true() ? std::sqrt(json["r"].or_else(8).real()) : 1);
  } catch (const Error& error) {
    throw error.at(file.name());
  }
}

std::string digest_of(const Weight& weight) {
  Hash hash;
  weight.as_float32().source.stream(
      [&](const void* bytes, int64_t count) { hash.add(bytes, count); });
  return hash.digest();
}

/// PEFT also saves the embeddings and the output if they have adapters, in case they were resized.
void require_unchanged(const ModelFiles& files, std::string name, const TensorSource& saved) {
  if (name.starts_with(kHead) && files.config.tied) name = cat(kEmbedding, ".weight");
  const auto own = files.weights.find(name);
  if (own != files.weights.end() && own->second.shape == saved.shape &&
      digest_of(own->second) == digest_of(Weight::of(saved)))
    return;
  throw Error(Code::kNotSupported, "it changes the model's own ", name.substr(0, 200),
              ", which only adapters may; merge it with PEFT");
}

SafetensorsFile from_peft(const ModelFiles& files, const SafetensorsFile& file) {
  const std::string config = fs::path(file.file().name()).replace_filename(kPeftConfigName);
  if (!path_exists(config))
    throw invalid("PEFT's ", kPeftConfigName, " must be beside it, for its lora_alpha");
  Metadata metadata = for_any_base();
  metadata[kAlphaKey] = cat(peft_alpha(InputFile(config)));
  file.verify();
  std::map<std::string, TensorSource> tensors;
  for (const auto& [full_name, source] : file.tensors()) {
    std::string name = full_name.substr(full_name.starts_with(kPrefix) ? kPrefix.size() : 0);
    if (const size_t at = name.find(kBaseLayer); at != std::string::npos)
      name.erase(at, kBaseLayer.size());
    if (name.find(".lora_") == std::string::npos) {
      require_unchanged(files, name, source);
    } else {
      tensors.emplace(name, source);
    }
  }
  return {file.file(), std::move(tensors), std::move(metadata)};
}

}  // namespace

TrainedAdapters::TrainedAdapters(Model& model, const Config& config, double lora_alpha)
    : alpha(lora_alpha) {
  for (const AdapterSite& site : adapter_sites(config)) {
    if (std::ranges::count(model.network().parameters, site.down(), &Parameter::name) == 0)
      continue;
    const Tensor down = model.peek(site.down());
    pairs.emplace(site.module(), Pair{site, site.is_embedding() ? down : down.permuted({1, 0}),
                                      model.peek(site.up())});
    rank = model.peek(site.up()).shape()[0];
  }
}

LanguageModel::Adapters read_adapters(const Model& model, const ModelFiles& files,
                                      const SafetensorsFile& file) {
  const bool is_peft =
      !file.tensors().empty() && file.tensors().begin()->first.starts_with(kPrefix);
  LanguageModel::Adapters adapters{is_peft ? from_peft(files, file) : file, model.description()};
  const SafetensorsFile& delta = adapters.delta;
  std::set<std::string> modules;
  int64_t rank = 0;
  for (const AdapterSite& site : adapter_sites(files.config)) {
    const auto down = delta.tensors().find(site.down());
    if (down == delta.tensors().end() || down->second.shape.rank() != 2) continue;
    if (!delta.tensors().contains(site.up())) throw invalid("it lacks ", site.up());
    modules.insert(site.module());
    rank = down->second.shape[0];
  }
  if (modules.empty() || !is_delta(delta) || !delta.metadata().contains(kAlphaKey))
    throw invalid(
        "it holds no adapters of this language model; give a delta that was trained on it, or a "
        "PEFT folder");

  Section& layer = adapters.description.section(model.network().inputs.front().layer);
  const std::pair<const char*, std::string> keys[] = {
      {"lora", lora_key_for(files.config, modules)},
      {"lora_rank", cat(rank)},
      {"lora_alpha", delta.metadata().at(kAlphaKey)}};
  for (const auto& [key, value] : keys) {
    const Entry* given = layer.find(key);
    if (given != nullptr && normal_spelling(given->value) != normal_spelling(value))
      log_info(key, " = ", value.substr(0, 200), " applies, from ", file.file().name());
    layer.set(key, value);
  }
  return adapters;
}

void write_peft_folder(const TrainedAdapters& adapters, const std::string& base_path,
                       const std::string& folder) {
  std::vector<TensorSource> tensors;
  Datum::List modules;
  for (const auto& [module, pair] : adapters.pairs) {
    tensors.push_back(TensorSource::of(cat(kPrefix, pair.site.down()), pair.down.permuted({1, 0})));
    tensors.push_back(TensorSource::of(cat(kPrefix, pair.site.up()), pair.up.permuted({1, 0})));
    modules.emplace_back(module);
  }
  const bool is_whole = adapters.alpha == std::trunc(adapters.alpha) && adapters.alpha < INT32_MAX;
  const Datum config =
      Datum::Members{{"peft_type", "LORA"},
                     {"task_type", "CAUSAL_LM"},
                     {"base_model_name_or_path", base_path},
                     {"r", adapters.rank},
                     {"lora_alpha", is_whole ? Datum(static_cast<int64_t>(adapters.alpha))
                                             : Datum(adapters.alpha)},
                     {"lora_dropout", 0.0},
                     {"bias", "none"},
                     {"inference_mode", true},
                     {"target_modules", modules}};
  OutputFile described(fs::path(folder) / kPeftConfigName);
  described.write(json_text(config, {2}).bytes + "\n");
  write_safetensors(fs::path(folder) / kPeftWeightsName, std::move(tensors), {});
  described.commit();
}

}  // namespace nntrainer::language
