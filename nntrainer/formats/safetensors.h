#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/numbers.h"
#include "base/system/file.h"
#include "formats/tensor_stream.h"

namespace nntrainer {

using Metadata = std::map<std::string, std::string>;

/// A file has version 1, unless its writer's metadata gives this key the value `kSecondVersion`.
/// That is for files which a reader of version 1 would misread.
inline constexpr const char* kVersionKey = "nntrainer.version";
inline constexpr const char* kSecondVersion = "2";

struct NamedTensor {
  std::string name;
  Tensor tensor;  // with any strides
  /// If set, it supplies the elements, and `tensor` only their type and shape.
  std::function<void(const ByteSink&)> produce{};
};

/// Streams the tensors into an atomic replacement of `path`, with a format version and a checksum.
void write_safetensors(const std::string& path, std::vector<NamedTensor> tensors,
                       Metadata metadata);

/// A safetensors file whose header has been checked against its size.
class SafetensorsFile {
 public:
  struct Entry {
    std::string dtype;                   // as the file spells it
    int bits;                            // of one element
    std::optional<NumberFormat> format;  // absent for types that cannot be read, such as F8
    Shape shape;
    int64_t offset;  // in the file

    int64_t bytes() const { return shape.count() * bits / 8; }
    /// Whether it can be read into such a tensor. Floats of any width fill float32.
    bool fills(DType type, const Shape& extents) const;
  };

  explicit SafetensorsFile(InputFile file);

  const InputFile& file() const { return file_; }
  const std::map<std::string, Entry>& entries() const { return entries_; }
  /// Without the version and the checksum.
  const Metadata& metadata() const { return metadata_; }

  /// What to do about a number that is not finite as a float32.
  enum class NonFinite { kRefuse, kAllow };
  /// Reads the file through once. Throws if it has a checksum that does not match.
  void verify(NonFinite rule = NonFinite::kRefuse) const;
  /// The bytes as they are stored, in whole elements if it has a `format`.
  void stream(const Entry& entry, const ByteSink& sink) const;
  /// Into a view, with any strides, that the entry `fills`.
  void read(const Entry& entry, const Tensor& view) const;

 private:
  void parse_header();

  InputFile file_;
  std::map<std::string, Entry> entries_;
  Metadata metadata_;
  std::string checksum_;
};

}  // namespace nntrainer
