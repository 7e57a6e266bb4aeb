#pragma once

#include <memory>

#include "import/source/model_file.h"

namespace nntrainer::onnx {

inline constexpr int64_t kMaxFileBytes = (int64_t{1} << 31) - 1;  // Protocol Buffers' own limit
inline constexpr size_t kMaxEntries = 100'000;                    // in any list of messages

// To and from the numbers of TensorProto.DataType.
StoredType type_numbered(int64_t number);
int64_t number_of(StoredType type);

/// Tensors in other files are looked for beside the path that is the file's name.
ModelFile parse_file(const InputFile& file);
/// Hands the file to `sink` piece by piece.
void write_file(const ModelFile& file, const ByteSink& sink);

/// `types` has a space before and after each type.
bool is_among(std::string_view types, const FileNode& node);
NodeKind kind_of(const FileNode& node);

}  // namespace nntrainer::onnx
