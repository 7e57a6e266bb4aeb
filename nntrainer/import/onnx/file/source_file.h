#pragma once

#include <sys/stat.h>

#include <string>

#include "base/file.h"
#include "tensor/tensor.h"

namespace nntrainer::onnx {

/// An open file that tensors are taken from, long after it was parsed.
class SourceFile {
 public:
  explicit SourceFile(const std::string& path);

  int64_t size() const { return file_.size(); }
  /// Whether the path still leads to these contents.
  bool is_current() const;

  /// A large range that starts at a multiple of `alignment` gets a mapping of its own, so its pages
  /// are read as they are touched and leave with the tensor. Others are copied. Writing to either
  /// changes neither the file nor another result.
  Tensor bytes(int64_t offset, int64_t count, int64_t alignment) const;

 private:
  Tensor mapped(int64_t offset, int64_t count) const;

  Descriptor descriptor_;
  InputFile file_;
  struct stat opened_{};
};

}  // namespace nntrainer::onnx
