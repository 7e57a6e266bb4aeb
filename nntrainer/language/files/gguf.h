#pragma once

#include <map>

#include "language/files/weight.h"
#include "text/datum.h"

namespace nntrainer::language {

enum class GgufType : uint32_t {
  kU8,
  kI8,
  kU16,
  kI16,
  kU32,
  kI32,
  kF32,
  kBool,
  kString,
  kArray,
  kU64,
  kI64,
  kF64
};

/// A GGUF file whose header has been checked against its size.
class GgufFile {
 public:
  static constexpr int64_t kMostHeaderBytes = 128 << 20;
  static constexpr int64_t kMostEntries = 1 << 14;  // of keys, and of tensors

  explicit GgufFile(InputFile file);

  const InputFile& file() const { return file_; }
  const std::map<std::string, Weight>& tensors() const { return tensors_; }
  int64_t header_bytes() const { return header_bytes_; }

  bool has(const std::string& key) const { return values_.contains(key); }
  /// Undefined if it is missing. An array is read only now, and must be short.
  Datum operator[](const std::string& key) const;
  /// For an array of any length. Throws if it is missing.
  void for_each_item(const std::string& key, const std::function<void(const Datum&)>& visit) const;
  /// Each key with its type and value as the file has them.
  void for_each_entry(
      const std::function<void(const std::string& key, std::string encoded)>& visit) const;

 private:
  struct Stretch {
    int64_t offset, bytes;
  };

  void read_header();

  InputFile file_;
  std::map<std::string, Stretch> values_;
  std::map<std::string, Weight> tensors_;
  int64_t header_bytes_ = 0;
};

/// Collects keys and tensors, and streams them into an atomic replacement of a file.
class GgufWriter {
 public:
  void set(const std::string& key, GgufType type, const Datum& value);
  void set_array(const std::string& key, GgufType type, int64_t count,
                 const std::function<Datum(int64_t)>& item);
  /// As `GgufFile::for_each_entry` gives it.
  void set_encoded(const std::string& key, std::string encoded) {
    values_[key] = std::move(encoded);
  }
  void add(const std::string& name, Weight weight) {
    tensors_.emplace_back(name, std::move(weight));
  }

  void write(const std::string& path) const;

 private:
  std::map<std::string, std::string> values_;
  std::vector<std::pair<std::string, Weight>> tensors_;
};

inline constexpr std::string_view kGgufMagic = "GGUF";
inline constexpr int64_t kGgufAlignment = 32;

}  // namespace nntrainer::language
