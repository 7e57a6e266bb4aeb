#pragma once

#include <cstddef>
#include <memory>

#include "base/dtype.h"
#include "base/shape.h"

namespace nntrainer {

/// Storage is aligned to this many bytes: a cache line, and the widest vector.
inline constexpr int64_t kAlignment = 64;

/// A typed, strided view of shared storage. Copies and views write through to the same elements
/// and keep them alive; `clone` makes new ones.
class Tensor {
 public:
  Tensor() = default;

  static Tensor zeros(const Shape& shape, DType dtype = DType::kF32);
  static Tensor uninitialized(const Shape& shape, DType dtype = DType::kF32);
  /// Row-major memory that `owner` keeps alive, or that the caller does if there is no owner.
  static Tensor borrow(void* data, const Shape& shape, DType dtype = DType::kF32,
                       std::shared_ptr<void> owner = nullptr);

  bool empty() const { return data_ == nullptr; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const Strides& strides() const { return strides_; }
  int64_t count() const { return empty() ? 0 : shape_.count(); }
  size_t bytes() const { return count() * size_of(dtype_); }
  bool is_contiguous() const;

  /// The first element. Throws if the elements are not of type T.
  template <typename T = float>
  T* data() const {
    require_dtype(kDTypeOf<T>);
    return reinterpret_cast<T*>(data_);
  }
  std::byte* raw() const { return data_; }

  // Views. None of them allocates.
  /// Needs a contiguous tensor and the same element count.
  Tensor reshaped(const Shape& shape) const;
  /// Axis k of the view is axis `order[k]` of this tensor.
  Tensor permuted(const Axes& order) const;
  Tensor slice(int axis, int64_t first, int64_t length) const;
  /// Part of a contiguous tensor's bytes as another shape and type.
  Tensor view_bytes(int64_t byte_offset, const Shape& shape, DType dtype) const;

  Tensor clone() const;
  /// Copies the elements of `from`, which has the same shape and type and any strides.
  void assign(const Tensor& from) const;

 private:
  void require_dtype(DType dtype) const;

  std::shared_ptr<void> owner_;
  std::byte* data_ = nullptr;
  Shape shape_;
  Strides strides_;
  DType dtype_ = DType::kF32;
};

}  // namespace nntrainer
