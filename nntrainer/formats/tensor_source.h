#pragma once

#include <memory>
#include <string>
#include <variant>

#include "formats/stored_type.h"
#include "formats/tensor_stream.h"

namespace nntrainer {

struct BoundType;
struct FileTensor;

/// A stored tensor of any file format, whose row-major bytes are only read, or made, when they are
/// asked for. Readers of weights give these and writers take them, so no tensor is in memory twice.
struct TensorSource {
  /// Reading from it throws if the file has been written into since it was opened.
  struct Place {
    InputFile file;
    int64_t offset;
  };
  /// Hands over all the bytes in order, in pieces of whole elements.
  using Producer = std::function<void(const ByteSink&)>;

  /// Fewer bytes are copied, which costs less than a mapping's pages.
  static constexpr int64_t kSmallestMapping = 64 << 10;

  std::string name;
  StoredType type;
  Shape shape;
  std::variant<Producer, Place> bytes;
  std::shared_ptr<std::weak_ptr<Tensor>> in_use = std::make_shared<std::weak_ptr<Tensor>>();

  /// Keeps `view`, which may have any strides.
  static TensorSource of(std::string name, const Tensor& view);

  int64_t byte_count() const { return ceil_div(shape.count() * bits_of(type), 8); }
  /// The bytes as they are stored, in pieces of whole elements.
  void stream(const ByteSink& sink) const;

  /// Whether it can be read into such a tensor. Floats of any width fill float32.
  bool fills(DType dtype, const Shape& extents) const;
  /// Into a view, with any strides, that it `fills`.
  void read_into(const Tensor& view) const;

  // Each call of these gives new storage, which is a private mapping of the file if it can be.
  Tensor load_bytes() const;
  /// As `computed_type(type)`.
  Tensor load() const;
  /// The same, but never mapped, and with the axes in the order `layout`.
  Tensor copy(const Axes& layout = {}) const;

  /// Like `load`, but all who hold the result share it, so it must not be changed.
  Tensor load_constant() const;

  /// Whether every number is finite as a float32, which all but floats are. `also` gets the bytes.
  bool is_finite(const ByteSink& also = {}) const;
};

/// For a parameter that is the source's `copy(layout)` if its `type` is float32, and else its
/// bytes. Null for a small one, which is not worth leaving in its file.
std::shared_ptr<const FileTensor> file_tensor(std::shared_ptr<const TensorSource> source,
                                              const BoundType& type, const Axes& layout = {});

/// The bytes of a file from `offset` on.
void stream_stretch(const InputFile& file, int64_t offset, int64_t count, const ByteSink& sink);

/// Throws if the file is what a clone without Git LFS holds in place of the weights.
void refuse_lfs_pointer(const InputFile& file);

}  // namespace nntrainer
