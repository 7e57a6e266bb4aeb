#pragma once

#include <optional>

#include "formats/safetensors.h"
#include "language/files/config.h"
#include "language/files/gguf.h"
#include "text/tokens/tokenizer_file.h"

namespace nntrainer::language {

/// What a model's files say of its text.
struct TextFiles {
  TokenizerFile tokenizer;
  /// As tokenizer_config.json: `chat_template`, `bos_token` and the like, each as plain text.
  Datum settings = Datum::Members();
  std::vector<int32_t> stop_tokens{};
};

/// A model as a Hugging Face folder has it, whichever form it came in. Its files stay open.
struct ModelFiles {
  std::string path;
  Datum config_json{};
  Config config{};
  std::map<std::string, Weight> weights{};  // exactly those of `tensor_specs`
  std::vector<InputFile> files{};
  std::optional<GgufFile> gguf{};

  /// Opens a folder's files, and gives its weights. What `take_config` throws names config.json.
  SafetensorsFile open_folder(const std::string& name,
                              const std::function<void(const Datum&)>& take_config);
  /// One of a folder's files, or null.
  const InputFile* find(std::string_view name) const;
  /// About the memory that the tokenizer takes, while it is read and afterwards.
  int64_t tokenizer_bytes() const;
  TextFiles read_text() const;

  /// Takes the tensors that the config calls for from `offered`, by the name that `name` picks.
  /// Throws if one is missing, has another shape or is left over.
  void take_weights(std::map<std::string, Weight> offered, std::string TensorSpec::* name);
};

/// A folder or a .gguf file.
ModelFiles open_model(const std::string& path);

/// The files of a folder besides its config and weights, which an exported one has too.
inline constexpr const char* kTextFileNames[] = {"tokenizer.json",
                                                 "tokenizer_config.json",
                                                 "special_tokens_map.json",
                                                 "chat_template.jinja",
                                                 "generation_config.json",
                                                 "added_tokens.json",
                                                 "tokenizer.model",
                                                 "vocab.json",
                                                 "merges.txt"};

/// A small file such as config.json. Errors name it.
Datum read_json_file(const InputFile& file);

}  // namespace nntrainer::language
