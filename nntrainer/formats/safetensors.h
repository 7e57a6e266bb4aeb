#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/tensor_source.h"

namespace nntrainer {

using Metadata = std::map<std::string, std::string>;

/// A file has version 1, unless its writer's metadata gives this key the value `kSecondVersion`.
/// That is for files which a reader of version 1 would misread.
inline constexpr const char* kVersionKey = "nntrainer.version";
inline constexpr const char* kSecondVersion = "2";

/// Streams the tensors into an atomic replacement of `path`, with a format version and a checksum.
void write_safetensors(const std::string& path, std::vector<TensorSource> tensors,
                       Metadata metadata);

/// A safetensors file whose header has been checked against its size. If its name ends in
/// `.index.json`, it stands for all the shards that it lists.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(InputFile file);
  /// Stands for a file that says the same under other names.
  SafetensorsFile(InputFile file, std::map<std::string, TensorSource> tensors, Metadata metadata)
      : file_(std::move(file)), tensors_(std::move(tensors)), metadata_(std::move(metadata)) {}

  const InputFile& file() const { return file_; }
  /// Empty unless the file is an index.
  const std::vector<SafetensorsFile>& shards() const { return shards_; }
  const std::map<std::string, TensorSource>& tensors() const { return tensors_; }
  /// Without the version and the checksum.
  const Metadata& metadata() const { return metadata_; }

  /// What to do about a number that is not finite as a float32.
  enum class NonFinite { kRefuse, kAllow };
  /// Reads the file through once. Throws if it has a checksum that does not match.
  void verify(NonFinite rule = NonFinite::kRefuse) const;

 private:
  void parse_header();
  void open_shards();

  InputFile file_;
  std::vector<SafetensorsFile> shards_;
  std::map<std::string, TensorSource> tensors_;
  Metadata metadata_;
  std::string checksum_;
};

}  // namespace nntrainer
