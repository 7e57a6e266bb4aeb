#include <algorithm>
#include "base/system/pages.h"
#include "data/preprocessing/reader_memory.h"
#include "graph/op.h"
#include "language/encoder/encoder.h"
#include "language/exchange/export.h"
#include "language/generation/generate.h"
#include "language/graph/decoder.h"
#include "language/samples/samples.h"
#include "layers/lora.h"
#include "layers/types/backbone.h"
#include "ops/gather.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace nntrainer::language {
namespace {

class Pretrained final : public LanguageModel {
 public:
  Pretrained(std::shared_ptr<const ModelFiles> files, const Properties& keys)
      : files_(std::move(files)),
        adapter_scale_(adapter_scale(keys)),
        alpha_(keys.has("lora_alpha") ? keys.real("lora_alpha")
                                      : static_cast<double>(keys.integer("lora_rank"))) {}

  int64_t vocabulary_size() const override { return files_->config.vocabulary; }
  double lora_alpha() const override { return alpha_; }

  void tokenize(const std::vector<InputFile>& files, const Properties& keys, int64_t memory_limit,
                const SampleSink& sink) const override {
    require_memory(files_->tokenizer_bytes(), memory_limit, "the tokenizer");
    const ChatFormat format(*files_);
    for (const InputFile& file : files) {
      // Not the clock's, with which a run could not be resumed on the next day.
      const InputFile& dated = file.name() == kSamplesInMemory ? files_->files.front() : file;
      read_samples(file, dated.time_of_change(), keys, format, files_->config, sink);
    }
  }

  std::shared_ptr<Dataset> open_samples(const std::vector<InputFile>& files, const Properties& keys,
                                        int64_t memory_limit) const override {
    std::vector<std::string> names(files.size());
    std::ranges::transform(files, names.begin(), &InputFile::name);
    const auto samples = token_dataset(join(names, ", "), [&](const SampleSink& sink) {
      tokenize(files, keys, memory_limit, sink);
    });
    return_freed_memory();
    return samples;
  }

  Adapters read_adapters(Model& model, const SafetensorsFile& file) const override {
    return language::read_adapters(model, *files_, file);
  }

  Generation generate(Model& model, std::span<const Message> messages, const TokenSink& sink,
                      const std::atomic<bool>& cancelled) const override {
    return language::generate(model, files_, adapter_scale_, messages, sink, cancelled);
  }

  void write(Model& model, const std::string& path, const ExportOptions& options,
             const std::function<void(const std::string&)>& check) const override {
    export_model(*files_, TrainedAdapters(model, files_->config, alpha_), path, options, check);
  }

 private:
  std::shared_ptr<const ModelFiles> files_;
  double adapter_scale_;
  double alpha_;
};

/// Matrices stay as their file stores them.
Value declare_weight(Scope& scope, const std::string& name, const Weight& stored) {
  const Weight weight = stored.shape.rank() == 1 ? stored.as_float32() : stored;
  const BoundType type{*exact_type(weight.source.type), weight.source.shape};
  return scope.parameter(
      {.name = name,
       .role = Role::kWeight,
       .shape = type.shape,
       .dtype = type.dtype,
       .stored = [weight] { return weight.load(); },
       .on_file = file_tensor(std::make_shared<TensorSource>(weight.source), type)},
      false);
}

/// Its ports are those of a part of `TokenParts`, and its output is the loss of each scored token.
Values build(Scope& scope) {
  const auto files = std::make_shared<const ModelFiles>(open_model(scope.path("model_path")));
  scope.become_language_model(std::make_shared<Pretrained>(files, scope));
  scope.set_typical_extent(kLengthSymbol, scope.integer("typical_extent"));
  for (const InputFile& file : files->files) scope.read_from(file);
  std::map<std::string, Value> tensors = declare_adapters(scope, files->config);
  for (const auto& [name, weight] : files->weights)
    tensors[name] = declare_weight(scope, name, weight);

  const Dims each_token = {Dim::symbol(kTokensSymbol)};
  const Dims each_scored = {Dim::symbol(kScoredSymbol)};
  const Value tokens = scope.model_input("tokens", {DType::kI32, each_token});
  const Value positions = scope.model_input("positions", {DType::kI32, each_token});
  const Value scored_rows = scope.model_input("rows", {DType::kI32, each_scored});
  const Decoder decoder(*files, std::move(tensors), adapter_scale(scope));
  const Value states = decoder.states(
      tokens, positions,
      [&](int64_t /*layer*/, Value q, Value k, Value v, const AttentionOptions& options) {
        return attention(q, k, v, options, {}, positions);
      },
      [&](Value rows) { return gather(rows, scored_rows, 0); });
  const Value losses = decoder.losses(states, scope.label(each_scored), scope.training());
  scope.add_loss(mean_all(losses));
  return {reshape(losses, each_scored)};
}

}  // namespace
}  // namespace nntrainer::language

extern "C" const void* nntrainer_language() {
  static constexpr nntrainer::LanguageLibrary kCalls{nntrainer::language::build,
                                                     nntrainer::language::build_encoder};
  return &kCalls;
}
