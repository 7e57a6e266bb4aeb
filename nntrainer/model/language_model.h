#pragma once

#include <atomic>

#include "base/keys/properties.h"
#include "data/samples/dataset.h"
#include "formats/safetensors.h"
#include "model/generation.h"

namespace nntrainer {

class Model;

/// In a language model's weight files, which hold only adapters. Their shapes tell the rest.
inline constexpr const char* kAlphaKey = "nntrainer.lora_alpha";
inline constexpr const char* kPeftConfigName = "adapter_config.json";
inline constexpr const char* kPeftWeightsName = "adapter_model.safetensors";
/// The name of a file of JSON Lines that an application's chats or texts were written to.
inline constexpr const char* kSamplesInMemory = "the samples in memory";

/// What a language model has besides its graph. It lives in an optional library.
class LanguageModel {
 public:
  struct Adapters {
    SafetensorsFile delta;
    Description description;  // of the model that has exactly those
  };

  virtual ~LanguageModel() = default;

  virtual int64_t vocabulary_size() const = 0;
  virtual double lora_alpha() const = 0;

  // `keys` is a data section, and `memory_limit` as in a `SampleRequest`.
  virtual void tokenize(const std::vector<InputFile>& files, const Properties& keys,
                        int64_t memory_limit, const SampleSink& sink) const = 0;
  /// Tokens and labels, both filled up to the longest sample with places that are not scored.
  virtual std::shared_ptr<Dataset> open_samples(const std::vector<InputFile>& files,
                                                const Properties& keys,
                                                int64_t memory_limit) const = 0;

  // `model` is the one whose network has this object.
  /// From one of our files, or from PEFT's.
  virtual Adapters read_adapters(Model& model, const SafetensorsFile& file) const = 0;
  virtual Generation generate(Model& model, std::span<const Message> messages,
                              const TokenSink& sink, const std::atomic<bool>& cancelled) const = 0;
  /// To a .gguf file or a folder. `check` sees each path before any is written, and may throw.
  virtual void write(Model& model, const std::string& path, const ExportOptions& options,
                     const std::function<void(const std::string&)>& check) const = 0;
};

}  // namespace nntrainer
