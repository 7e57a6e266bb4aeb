#pragma once

#include <sys/stat.h>

#include <span>
#include <string>

#include "base/system/file.h"
#include "tensor/tensor.h"

namespace nntrainer::onnx {

/// An open file that tensors are taken from, long after it was parsed. Taking one throws if the
/// file has been written into since it was opened.
class SourceFile {
 public:
  explicit SourceFile(const std::string& path);

  const InputFile& file() const { return file_; }
  int64_t size() const { return file_.size(); }
  /// Whether the path still leads to these contents.
  bool is_current() const;

  void read(int64_t offset, std::span<std::byte> to) const;
  /// Its pages are read as they are touched and leave with the tensor. Writing to it changes
  /// neither the file nor another result.
  Tensor map(int64_t offset, int64_t count) const;

 private:
  SourceFile(const Descriptor& descriptor, const std::string& path);

  InputFile file_;
  struct stat opened_{};
};

}  // namespace nntrainer::onnx
