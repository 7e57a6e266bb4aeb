#include "language/exchange/export.h"

#include <filesystem>

#include "kernels/matrix/gemm.h"
#include "language/files/gguf_model.h"
#include "language/files/gguf_text.h"
#include "language/samples/chat_format.h"
#include "text/datum_json.h"

namespace nntrainer::language {
namespace {

namespace fs = std::filesystem;
using enum GgufType;

constexpr const char* kWeightsName = "model.safetensors";
/// In the weights of a folder that we wrote, and so may write again.
constexpr const char* kMergedKey = "nntrainer.merged";

/// A model with its adapters added to their matrices.
class Merged {
 public:
  Merged(const ModelFiles& files, const TrainedAdapters& adapters)
      : config(files.config),
        files_(files),
        pairs_(adapters.pairs),
        scale_(static_cast<float>(adapters.alpha /
                                  static_cast<double>(std::max<int64_t>(adapters.rank, 1)))) {
    std::erase_if(pairs_, [](const auto& entry) {
      return is_zero(entry.second.down) || is_zero(entry.second.up);
    });
    // An adapter changes only one of the two uses of a tied table.
    config.tied &= !pairs_.contains(kEmbedding) && !pairs_.contains(kHead);
  }

  Config config;

  bool has_changed() const { return !pairs_.empty(); }

  /// One that changes is float32, since the rounding of a narrower type would swallow much of it.
  Weight weight(const TensorSpec& spec) const {
    const Weight& base = files_.weights.at(
        files_.weights.contains(spec.name) ? spec.name : cat(kEmbedding, ".weight"));
    const auto found = pairs_.find(spec.module());
    if (found == pairs_.end() || spec.shape.rank() != 2) return base;
    // The change is left times right, with the rank between them.
    const auto& [site, down, up] = found->second;
    const Tensor left = (site.is_embedding() ? down : up.permuted({1, 0})).multiply(scale_).clone();
    const Tensor right = (site.is_embedding() ? up : down.permuted({1, 0})).clone();
    const int64_t rank = right.shape()[0];
    const int64_t columns = right.shape()[1];
    const Tensor scratch = Tensor::uninitialized({kernels::gemm_scratch_floats(1, columns, rank)});
    return base.as_float32([=](int64_t row, float* numbers) {
      kernels::gemm({1,
                     columns,
                     rank,
                     {left.data() + row * rank, rank, 1},
                     {right.data(), columns, 1},
                     numbers,
                     columns,
                     true},
                    scratch.data());
    });
  }

 private:
  const ModelFiles& files_;
  std::map<std::string, TrainedAdapters::Pair> pairs_;
  float scale_;
};

void write_gguf_adapter(const Config& config, const TrainedAdapters& adapters,
                        const std::string& path) {
  GgufWriter file;
  file.set("general.architecture", kString, gguf_architecture(config));
  file.set("general.type", kString, "adapter");
  file.set("adapter.type", kString, "lora");
  file.set("adapter.lora.alpha", kF32, adapters.alpha);
  for (const auto& [module, pair] : adapters.pairs) {
    const TensorSpec& spec = pair.site.matrix;
    if (!pair.site.is_inner())
      throw Error(Code::kNotSupported, "a GGUF adapter cannot hold one for ", module,
                  "; export the merged model");
    const auto in_file = [&](const Tensor& tensor) {
      return Weight::of(TensorSource::of(module, tensor.permuted({1, 0})));
    };
    file.add(spec.gguf_name + ".lora_a", in_file(pair.down));
    file.add(spec.gguf_name + ".lora_b", gguf_weight(config, spec, in_file(pair.up)));
  }
  file.write(path);
}

void write_gguf_model(const ModelFiles& files, const Merged& merged, bool quantizes,
                      const std::string& path) {
  GgufWriter file;
  if (files.gguf) {
    files.gguf->for_each_entry([&](const std::string& key, std::string encoded) {
      if (key != "general.alignment" && key != "general.file_type")
        file.set_encoded(key, std::move(encoded));
    });
  } else {
    const ChatFormat format(files);
    describe_text(format.tokenizer(), format.settings(), format.stop_tokens(),
                  merged.config.vocabulary, file);
  }
  describe_decoder(merged.config, file);
  for (const TensorSpec& spec : tensor_specs(merged.config)) {
    const Weight weight = gguf_weight(merged.config, spec, merged.weight(spec));
    const bool fits_blocks =
        spec.shape.rank() == 2 &&
        spec.shape[1] % kernels::block_format(kernels::BlockType::kQ8_0)->elements == 0;
    file.add(spec.gguf_name,
             quantizes && fits_blocks && !weight.is_quantized() ? weight.as_q8() : weight);
  }
  file.write(path);
}

/// The contents of the files of `kTextFileNames`.
std::map<std::string, std::string> text_files(const ModelFiles& files) {
  std::map<std::string, std::string> contents;
  if (!files.gguf) {
    for (const char* name : kTextFileNames) {
      if (const InputFile* file = files.find(name))
        contents[name] = file->read_all(TokenizerFile::kMostBytes);
    }
    return contents;
  }
  const ChatFormat format(files);
  const Datum::List stops(format.stop_tokens().begin(), format.stop_tokens().end());
  return {
      {"tokenizer.json", format.tokenizer().file().to_json()},
      {"tokenizer_config.json",
       json_text(format.settings().with("tokenizer_class", "PreTrainedTokenizerFast"), {2}).bytes},
      {"generation_config.json", json_text(Datum::Members{{"eos_token_id", stops}}, {2}).bytes}};
}

void write_model_folder(const ModelFiles& files, const Merged& merged, const fs::path& folder) {
  if (!files.config_json.is_given())
    throw Error(Code::kNotSupported,
                "config.json cannot say this model's rotary factors; export it as .gguf");
  Datum config = files.config_json.with("tie_word_embeddings", merged.config.tied);
  if (merged.has_changed() || files.gguf)
    config = config.with("torch_dtype", "float32").with("dtype", "float32");
  const std::map<std::string, std::string> texts = text_files(files);
  std::vector<TensorSource> tensors;
  for (const TensorSpec& spec : tensor_specs(merged.config)) {
    const Weight weight = merged.weight(spec);
    tensors.push_back((weight.is_quantized() ? weight.as_float32() : weight).source);
    tensors.back().name = spec.name;
  }
  write_safetensors(folder / kWeightsName, std::move(tensors), {{kMergedKey, "true"}});
  // Until the new config.json is there, nothing takes a mix of two models for one.
  std::error_code ignored;
  fs::remove(folder / "config.json", ignored);
  for (const char* name : kTextFileNames)
    texts.contains(name) ? replace_file(folder / name, texts.at(name))
                         : static_cast<void>(fs::remove(folder / name, ignored));
  replace_file(folder / "config.json", json_text(config, {2}).bytes + "\n");
}

/// An adapter beside a model would be applied on top of it, and others' models are not ours to
/// replace.
void require_free(const fs::path& folder, bool for_adapter) {
  const auto has = [&](const char* name) { return path_exists(folder / name); };
  const bool is_ours =
      !for_adapter && has(kWeightsName) &&
      SafetensorsFile(InputFile(folder / kWeightsName)).metadata().contains(kMergedKey);
  std::vector<const char*> in_the_way = {"model.safetensors.index.json"};
  if (!for_adapter) in_the_way.push_back(kPeftConfigName);
  if (!is_ours) in_the_way.insert(in_the_way.end(), {"config.json", kWeightsName});
  if (!is_ours && !for_adapter)
    in_the_way.insert(in_the_way.end(), std::begin(kTextFileNames), std::end(kTextFileNames));
  for (const char* name : in_the_way) {
    if (has(name))
      throw invalid("it already holds a ", name,
                    " of another model or adapter; name another folder");
  }
}

void write_folder(const ModelFiles& files, const TrainedAdapters& adapters, const fs::path& folder,
                  bool only_trained, const std::function<void(const std::string&)>& check) {
  require_free(folder, only_trained);
  std::error_code error;
  const bool is_new = fs::create_directory(folder, error);
  if (error) throw invalid("cannot make the folder: ", error.message());
  try {
    std::vector<const char*> names = {kPeftConfigName, kPeftWeightsName};
    if (!only_trained) {
      names = {"config.json", kWeightsName};
      names.insert(names.end(), std::begin(kTextFileNames), std::end(kTextFileNames));
    }
    for (const char* name : names) check(folder / name);
    only_trained ? write_peft_folder(adapters, files.path, folder)
                 : write_model_folder(files, Merged(files, adapters), folder);
  } catch (...) {
    if (is_new) fs::remove(folder, error);  // if it is still empty
    throw;
  }
}

}  // namespace

void export_model(const ModelFiles& files, const TrainedAdapters& adapters, const std::string& path,
                  const ExportOptions& options,
                  const std::function<void(const std::string&)>& check) {
  try {
    if (options.only_trained && adapters.pairs.empty())
      throw invalid("the model has no adapters; remove lora = none");
    if (extension_of(path) != ".gguf")
      return write_folder(files, adapters, path, options.only_trained, check);
    check(path);
    if (options.only_trained) return write_gguf_adapter(files.config, adapters, path);
    write_gguf_model(files, Merged(files, adapters), options.quantized_bits != 0, path);
  } catch (const Error& error) {
    throw error.at(path);
  }
}

}  // namespace nntrainer::language
