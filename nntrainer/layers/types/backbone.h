#pragma once

#include <optional>

#include "layers/layer.h"

namespace nntrainer {

class Trainer;
struct Preprocessing;

/// The optional library that reads and writes others' model files, as `optional_library` gives it.
struct Importer {
  static constexpr std::string_view kLibrary = "import";
  static constexpr std::string_view kJob = "ONNX and TFLite files";

  // `type` is that of a layer that `is_imported`.
  Values (*build_backbone)(Scope& scope, std::string_view type);
  /// For each of the file's nodes: its name, its operator, and what keeps it from running, if
  /// anything.
  std::vector<std::vector<std::string>> (*list_nodes)(const std::string& path,
                                                      std::string_view type);
  // As in import/onnx/onnx_export.h.
  std::optional<Preprocessing> (*exported_preprocessing)(const std::string& path);
  void (*export_onnx)(const Trainer& trainer, const std::string& path, int quantized_bits);
};

/// The optional library of language models. All but building goes through `Network::language`.
struct LanguageLibrary {
  static constexpr std::string_view kLibrary = "language";
  static constexpr std::string_view kJob = "language models and text encoders";

  Values (*build)(Scope& scope);
  Values (*build_encoder)(Scope& scope);
};

inline constexpr std::string_view kOnnxType = "backbone_onnx";
inline constexpr std::string_view kTfliteType = "backbone_tflite";
inline constexpr std::string_view kLanguageModelType = "language_model";
inline constexpr std::string_view kTextEncoderType = "text_encoder";

inline bool is_imported(std::string_view type) { return type == kOnnxType || type == kTfliteType; }

/// The layer type that reads such a file or folder. Empty if there is none.
std::string_view backbone_type(const std::string& path);

/// A model that is nothing but the file, as its one layer, [backbone].
Description describe_backbone(const std::string& path);

}  // namespace nntrainer
