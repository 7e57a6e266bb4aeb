#pragma once

#include <cstddef>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/dtype.h"
#include "base/shape.h"
#include "tensor/arguments.h"

namespace nntrainer {

class LazyTensor;

/// Storage is aligned to this many bytes: a cache line, and the widest vector.
inline constexpr int64_t kAlignment = 64;

/// A typed, strided view of shared storage. Copies and views write through to the same elements
/// and keep them alive; `clone` makes new ones.
///
/// Names in camelCase are NNTrainer's, and see a tensor of up to four axes as a `TensorDim`. Bad
/// arguments throw `Error`, an `std::invalid_argument`, unless another type is named. A refused
/// call changes nothing. Axes of extent 1 in front do not count where shapes must agree.
class Tensor {
 public:
  Tensor() = default;
  Tensor(const Tensor& other) = default;
  Tensor& operator=(const Tensor& other) = default;
  /// A move leaves `other` empty.
  Tensor(Tensor&& other) noexcept { *this = std::move(other); }
  Tensor& operator=(Tensor&& other) noexcept;
  ~Tensor() = default;

  // Zeros on four axes.
  explicit Tensor(const TensorDim& dim);
  explicit Tensor(std::initializer_list<AnyInteger> extents) : Tensor(TensorDim(extents)) {}
  explicit Tensor(int64_t width) : Tensor(TensorDim(width)) {}
  explicit Tensor(int64_t height, int64_t width) : Tensor(TensorDim(height, width)) {}
  explicit Tensor(int64_t channel, int64_t height, int64_t width)
      : Tensor(TensorDim(channel, height, width)) {}
  explicit Tensor(int64_t batch, int64_t channel, int64_t height, int64_t width,
                  Tformat format = Tformat::NCHW, Tdatatype type = Tdatatype::FP32)
      : Tensor(TensorDim(batch, channel, height, width, format, type)) {}

  static Tensor zeros(const Shape& shape, DType dtype = DType::kF32);
  static Tensor uninitialized(const Shape& shape, DType dtype = DType::kF32);
  static Tensor full(const Shape& shape, Scalar value, DType dtype = DType::kF32);
  /// `values` are in row-major order.
  static Tensor of(const Shape& shape, const std::vector<Scalar>& values,
                   DType dtype = DType::kF32);
  /// Row-major memory that `owner` keeps alive, or that the caller does if there is no owner.
  static Tensor borrow(void* data, const Shape& shape, DType dtype = DType::kF32,
                       std::shared_ptr<void> owner = nullptr);
  /// Borrows from the `bytes` of `buffer`, after `offset` elements.
  static Tensor Map(void* buffer, size_t bytes, const TensorDim& dim, size_t offset = 0);

  bool empty() const { return data_ == nullptr; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const Strides& strides() const { return strides_; }
  int64_t count() const { return count_; }
  size_t size() const { return count_; }
  size_t bytes() const { return count_ * size_of(dtype_); }
  bool is_contiguous() const { return contiguous_; }

  TensorDim getDim() const;
  size_t batch() const { return getDim().batch(); }
  size_t channel() const { return getDim().channel(); }
  size_t height() const { return getDim().height(); }
  size_t width() const { return getDim().width(); }

  // Elements. A T that is not their type throws, and an index outside throws `std::out_of_range`.
  template <typename T = float>
  T* data() const {
    require_dtype(kDTypeOf<T>);
    return reinterpret_cast<T*>(data_);
  }
  template <typename T = float>
  T* getData() const {
    return data<T>();
  }
  std::byte* raw() const { return data_; }
  template <typename T = float>
  T& at(const Index& index) const {
    return data<T>()[offset_of(index)];
  }
  template <typename T = float>
  T& getValue(int64_t batch, int64_t channel, int64_t height, int64_t width) const {
    return at<T>({batch, channel, height, width});
  }
  /// By its position in row-major order.
  template <typename T = float>
  T& getValue(int64_t position) const {
    return at<T>(index_of(position));
  }
  /// An element of any type.
  Scalar operator()(const Index& index) const;
  void set(const Index& index, Scalar value) const;
  void setValue(int64_t batch, int64_t channel, int64_t height, int64_t width, Scalar value) {
    set({batch, channel, height, width}, value);
  }
  /// Sets every element.
  void setValue(Scalar value);
  void setZero() { setValue(0); }

  // Views. None of them allocates.
  /// Needs a contiguous tensor and the same element count.
  Tensor reshaped(const Shape& shape) const;
  /// As `reshaped`, but changes this tensor. Its type stays.
  void reshape(const TensorDim& dim) { *this = reshaped(dim.shape()); }
  /// Axis k of the view is axis `order[k]` of this tensor.
  Tensor permuted(const Axes& order) const;
  /// With a new axis of extent 1, which is `axis` of the view.
  Tensor unsqueezed(int axis) const;
  /// `length` positions along `axis`, `step` apart.
  Tensor slice(int axis, int64_t first, int64_t length, int64_t step = 1) const;
  Tensor getBatchSlice(int64_t first, int64_t count) const;
  /// Starts `offset` elements in. Without `reset_stride`, it keeps this tensor's strides.
  Tensor getSharedDataTensor(const TensorDim& dim, int64_t offset, bool reset_stride = true) const;
  /// Part of a contiguous tensor's bytes as another shape and type.
  Tensor view_bytes(int64_t byte_offset, const Shape& shape, DType dtype) const;

  // Copies. Source and target may overlap.
  Tensor clone() const;
  /// Copies the elements of `from`, which has the same shape and type and any strides.
  void assign(const Tensor& from) const;
  void fill(const Tensor& from);
  /// Needs only the same count and type, and keeps this tensor's shape.
  void copyData(const Tensor& from);
  /// Takes on the shape and type of `from`, in the same storage if the count and type agree.
  void copy(const Tensor& from);
  /// Always a copy. NaN cannot become an integer.
  Tensor cast(DType dtype) const;
  Tensor& cast(DType dtype, Tensor& out) const;

  // Arithmetic, on operands of one type. The forms ending in _i work in place and return 0, or -22
  // where the others throw. An empty `out` is allocated. Any other must have the result's type and
  // shape, and may overlap the operands. Dividing an integer by zero, or anything by the number 0,
  // is refused.
  /// this + alpha x
  int add_i(const TensorOrScalar& x, Scalar alpha = 1, Broadcasting rule = {});
  Tensor add(const TensorOrScalar& x, Scalar alpha = 1, Broadcasting rule = {}) const;
  Tensor& add(const TensorOrScalar& x, Tensor& out, Scalar alpha = 1, Broadcasting rule = {}) const;
  int subtract_i(const TensorOrScalar& x, Broadcasting rule = {});
  Tensor subtract(const TensorOrScalar& x, Broadcasting rule = {}) const;
  Tensor& subtract(const TensorOrScalar& x, Tensor& out, Broadcasting rule = {}) const;
  /// this x + beta out. The old `out` is ignored if it is empty or beta is 0.
  int multiply_i(const TensorOrScalar& x, Scalar beta = 0, Broadcasting rule = {});
  Tensor multiply(const TensorOrScalar& x, Scalar beta = 0, Broadcasting rule = {}) const;
  Tensor& multiply(const TensorOrScalar& x, Tensor& out, Scalar beta = 0,
                   Broadcasting rule = {}) const;
  int divide_i(const TensorOrScalar& x, Broadcasting rule = {});
  Tensor divide(const TensorOrScalar& x, Broadcasting rule = {}) const;
  Tensor& divide(const TensorOrScalar& x, Tensor& out, Broadcasting rule = {}) const;
  int pow_i(const TensorOrScalar& x, Broadcasting rule = {});
  Tensor pow(const TensorOrScalar& x, Broadcasting rule = {}) const;
  Tensor& pow(const TensorOrScalar& x, Tensor& out, Broadcasting rule = {}) const;

  // NNTrainer's names for strided operands, which every method here takes.
  Tensor add_strided(const Tensor& x, Scalar alpha = 1) const { return add(x, alpha); }
  Tensor& add_strided(const Tensor& x, Tensor& out, Scalar alpha = 1) const {
    return add(x, out, alpha);
  }
  Tensor multiply_strided(const Tensor& x, Scalar beta = 0) const { return multiply(x, beta); }
  Tensor& multiply_strided(const Tensor& x, Tensor& out, Scalar beta = 0) const {
    return multiply(x, out, beta);
  }

  // These give booleans.
  Tensor less(const TensorOrScalar& x, Broadcasting rule = {}) const;
  Tensor less_equal(const TensorOrScalar& x, Broadcasting rule = {}) const;
  Tensor equal(const TensorOrScalar& x, Broadcasting rule = {}) const;
  /// The same type and shape, and no two elements more than 1e-5 apart. NaN equals nothing.
  bool operator==(const Tensor& other) const;

  // Reductions of float32. Reduced axes become 1, and a missing one throws `std::out_of_range`.
  Tensor sum(const AxisList& axes, float alpha = 1) const;
  /// out = alpha sum + beta out
  Tensor& sum(const AxisList& axes, Tensor& out, float alpha = 1, float beta = 0) const;
  /// Over every axis but the first.
  Tensor sum_by_batch() const;
  /// No axes means all.
  Tensor average(const AxisList& axes = {}) const;
  Tensor& average(const AxisList& axes, Tensor& out) const;
  float l2norm() const;
  /// For each position on the first axis, where its first NaN or else its first maximum is.
  std::vector<unsigned> argmax() const;

  // Products of float32 matrices. Extents that do not match throw `std::runtime_error`.
  /// The last axis of each operand gives its columns, and the others its rows.
  Tensor dot(const Tensor& m, bool trans = false, bool trans_m = false) const;
  Tensor& dot(const Tensor& m, Tensor& out, bool trans = false, bool trans_m = false,
              float beta = 0) const;
  /// Sample by sample. Those of the smaller batch each serve several consecutive ones.
  Tensor& dotBatched(const Tensor& m, Tensor& out, bool trans = false, bool trans_m = false,
                     float beta = 0) const;

  /// A copy with channel (0), height (1) and width (2) in the order given, such as "0:2:1".
  Tensor transpose(std::string_view direction) const;
  /// `out` needs only the same count, and is reshaped.
  Tensor& transpose(std::string_view direction, Tensor& out) const;

  /// Starts a chain of steps on a copy of this tensor. Include <lazy_tensor.h> to use it.
  LazyTensor chain() const;

 private:
  void require_dtype(DType dtype) const;
  Tensor restrided(int64_t offset, const Shape& shape, const Strides& strides) const;
  Tensor on_four_axes() const;
  int64_t offset_of(const Index& index) const;
  Index index_of(int64_t position) const;

  std::shared_ptr<void> owner_;
  std::byte* data_ = nullptr;
  int64_t count_ = 0;
  DType dtype_ = DType::kF32;
  bool contiguous_ = true;
  Shape shape_;
  Strides strides_;  // never negative, and no two elements share an address
};

/// The type, the shape and the elements in nested brackets; of a large tensor, those at the edges.
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace nntrainer
