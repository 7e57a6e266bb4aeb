#pragma once

#include <map>

#include "graph/leaf.h"
#include "layers/layer.h"

namespace nntrainer {

/// What an exported file is made of.
struct ExportedGraph {
  const Network& network;
  Values outputs;  // in place of the network's own, one for each
  std::function<Tensor(const Leaf& state)> states;
  int quantized_bits;  // 8 or 4 for frozen matrices, or 0
  std::map<std::string, std::string> metadata;
  /// Hears what writing will hold beside the states, and may throw before anything is written.
  std::function<void(int64_t bytes)> require_memory;
};

/// The optional library that reads and writes others' model files, as `optional_library` gives it.
struct Importer {
  static constexpr std::string_view kLibrary = "import";
  static constexpr std::string_view kJob = "ONNX files";

  Values (*build_onnx_backbone)(Scope& scope);
  std::map<std::string, std::string> (*onnx_metadata)(const std::string& path);
  /// Replaces `path` atomically. Adapters are merged into their matrices.
  void (*write_onnx)(const ExportedGraph& graph, const std::string& path);
};

/// The optional library of language models. All but building goes through `Network::language`.
struct LanguageLibrary {
  static constexpr std::string_view kLibrary = "language";
  static constexpr std::string_view kJob = "language models and text encoders";

  Values (*build)(Scope& scope);
  Values (*build_encoder)(Scope& scope);
};

inline constexpr std::string_view kLanguageModelType = "language_model";
inline constexpr std::string_view kTextEncoderType = "text_encoder";

/// The layer type that reads such a file or folder. Empty if there is none.
std::string_view backbone_type(const std::string& path);

/// A model that is nothing but the file, as its one layer, [backbone].
Description describe_backbone(const std::string& path);

}  // namespace nntrainer
