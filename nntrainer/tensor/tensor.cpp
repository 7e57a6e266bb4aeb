// Storage, elements and views.
#include "tensor/tensor.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <stdexcept>
#include <utility>

#include "base/error.h"
#include "tensor/evaluate.h"

namespace nntrainer {
namespace {

// calloc, unlike an aligned allocator, leaves fresh pages untouched and so not yet resident.
Tensor allocate(const Shape& shape, DType dtype, bool zeroed) {
  const int64_t bytes = shape.count() * size_of(dtype);
  auto room = static_cast<size_t>(bytes + kAlignment);
  void* block = nullptr;
  if (bytes < std::numeric_limits<ptrdiff_t>::max() - kAlignment) {
    block = zeroed ? std::calloc(room, 1) : std::malloc(room);
  }
  if (block == nullptr) {
    throw Error(Code::kOutOfMemory, "out of memory: a tensor of ", shape, " needs ", bytes,
                " bytes");
  }
  std::shared_ptr<void> owner(block, [](void* memory) { std::free(memory); });
  return Tensor::borrow(std::align(kAlignment, bytes, block, room), shape, dtype, std::move(owner));
}

Shape stored_shape(const TensorDim& dim) {
  if (dim.getFormat() != Tformat::NCHW) {
    throw Error(Code::kNotSupported,
                "a Tensor has no NHWC format; give its axes in that order, or use permuted");
  }
  return dim.shape();
}

}  // namespace

Tensor& Tensor::operator=(Tensor&& other) noexcept {
  owner_ = std::exchange(other.owner_, nullptr);
  data_ = std::exchange(other.data_, nullptr);
  count_ = std::exchange(other.count_, 0);
  dtype_ = other.dtype_;
  contiguous_ = other.contiguous_;
  shape_ = other.shape_;
  strides_ = other.strides_;
  return *this;
}

Tensor::Tensor(const TensorDim& dim)
    : Tensor(dim.isEmpty() ? Tensor() : zeros(stored_shape(dim), dim.dtype())) {}

Tensor Tensor::zeros(const Shape& shape, DType dtype) { return allocate(shape, dtype, true); }

Tensor Tensor::uninitialized(const Shape& shape, DType dtype) {
  return allocate(shape, dtype, false);
}

Tensor Tensor::full(const Shape& shape, Scalar value, DType dtype) {
  Tensor tensor = uninitialized(shape, dtype);
  tensor.setValue(value);
  return tensor;
}

Tensor Tensor::of(const Shape& shape, const std::vector<Scalar>& values, DType dtype) {
  if (std::ssize(values) != shape.count()) {
    throw invalid("the shape ", shape, " takes ", shape.count(), " values, not ", values.size());
  }
  Tensor tensor = uninitialized(shape, dtype);
  for (size_t k = 0; k < values.size(); ++k)
    values[k].store(tensor.data_ + k * size_of(dtype), dtype);
  return tensor;
}

Tensor Tensor::borrow(void* data, const Shape& shape, DType dtype, std::shared_ptr<void> owner) {
  const int64_t count = shape.count();
  Tensor tensor;
  tensor.owner_ = std::move(owner);
  tensor.data_ = static_cast<std::byte*>(data);
  tensor.count_ = data == nullptr ? 0 : count;
  tensor.shape_ = shape;
  tensor.strides_ = row_major_strides(shape);
  tensor.dtype_ = dtype;
  return tensor;
}

Tensor Tensor::Map(void* buffer, size_t bytes, const TensorDim& dim, size_t offset) {
  const size_t size = size_of(dim.dtype());
  if (buffer == nullptr || dim.isEmpty()) throw invalid("Map needs a buffer and a shape");
  if (offset > bytes / size || dim.getDataLen() > bytes / size - offset) {
    throw invalid(dim, " from element ", offset, " does not fit in ", bytes, " bytes");
  }
  return borrow(static_cast<std::byte*>(buffer) + offset * size, stored_shape(dim), dim.dtype());
}

TensorDim Tensor::getDim() const {
  return empty() ? TensorDim() : TensorDim::of(with_rank(shape_, TensorDim::MAXDIM), dtype_);
}

Scalar Tensor::operator()(const Index& index) const {
  return Scalar::load(data_ + offset_of(index) * size_of(dtype_), dtype_);
}

void Tensor::set(const Index& index, Scalar value) const {
  value.store(data_ + offset_of(index) * size_of(dtype_), dtype_);
}

Tensor Tensor::reshaped(const Shape& shape) const {
  require_elements("reshape", *this);
  if (shape.count() != count_) {
    throw invalid("cannot reshape ", shape_, " to ", shape, "; the element counts must agree");
  }
  return view_bytes(0, shape, dtype_);
}

Tensor Tensor::permuted(const Axes& order) const {
  check_permutation(order, shape_.rank());
  return restrided(0, nntrainer::permuted(shape_, order), nntrainer::permuted(strides_, order));
}

Tensor Tensor::unsqueezed(int axis) const {
  axis = resolve_axis(axis, shape_.rank() + 1);
  Shape shape;
  Strides strides;
  for (int k = 0, old = 0; k <= shape_.rank(); ++k) {
    shape.push_back(k == axis ? 1 : shape_[old]);
    strides.push_back(k == axis ? 1 : strides_[old++]);
  }
  return restrided(0, shape, strides);
}

Tensor Tensor::slice(int axis, int64_t first, int64_t length, int64_t step) const {
  axis = resolve_axis(axis, shape_.rank());
  const int64_t room = first < 0 ? -1 : shape_[axis] - first;
  if (room < 0 || length < 0 || step < 1 || length > (room == 0 ? 0 : (room - 1) / step + 1)) {
    throw invalid("cannot take ", length, " from position ", first,
                  step == 1 ? "" : cat(" in steps of ", step), " on axis ", axis, " of ", shape_);
  }
  Shape shape = shape_;
  Strides strides = strides_;
  shape[axis] = length;
  if (length > 1) strides[axis] *= step;
  return restrided(first * strides_[axis], shape, strides);
}

Tensor Tensor::getBatchSlice(int64_t first, int64_t count) const {
  if (count < 1) throw invalid("a batch slice has at least one sample, not ", count);
  return on_four_axes().slice(0, first, count);
}

Tensor Tensor::getSharedDataTensor(const TensorDim& dim, int64_t offset, bool reset_stride) const {
  const Shape shape = stored_shape(dim);
  const Tensor whole = on_four_axes();
  const Strides strides = reset_stride ? row_major_strides(shape) : whole.strides_;
  if (reset_stride && !contiguous_) {
    throw invalid("this view of ", shape_, " is not contiguous; clone it first");
  }
  bool fits = !dim.isEmpty() && offset >= 0;
  // A longer axis would reach into the next one, and elements would share addresses.
  for (int axis = 0; !reset_stride && axis < shape.rank(); ++axis)
    fits = fits && shape[axis] <= whole.shape_[axis];
  if (!fits || offset > reach(shape_, strides_) - reach(shape, strides)) {
    throw invalid("a view of ", shape, " from element ", offset, " does not fit in ", shape_);
  }
  return restrided(offset, shape, strides);
}

Tensor Tensor::view_bytes(int64_t byte_offset, const Shape& shape, DType dtype) const {
  if (!contiguous_) throw invalid("this view of ", shape_, " is not contiguous; clone it first");
  if (byte_offset < 0 ||
      shape.count() * size_of(dtype) > static_cast<int64_t>(bytes()) - byte_offset) {
    throw invalid("a view of ", shape, " at byte ", byte_offset, " does not fit in ", shape_);
  }
  return borrow(data_ + byte_offset, shape, dtype, owner_);
}

void Tensor::require_dtype(DType dtype) const {
  if (dtype != dtype_)
    throw invalid("the tensor holds ", dtype_, ", not ", dtype, "; cast it first");
}

Tensor Tensor::restrided(int64_t offset, const Shape& shape, const Strides& strides) const {
  if (empty()) return {};
  Tensor view = *this;
  view.count_ = shape.count();
  if (view.count_ > 0) view.data_ += offset * size_of(dtype_);
  view.shape_ = shape;
  view.strides_ = strides;
  view.contiguous_ = true;
  int64_t dense = 1;
  for (int axis = shape.rank() - 1; axis >= 0 && view.count_ > 0; dense *= shape[axis--]) {
    if (shape[axis] != 1 && strides[axis] != dense) view.contiguous_ = false;
  }
  return view;
}

Tensor Tensor::on_four_axes() const {
  require_elements("a view", *this);
  Strides strides = Strides::filled(TensorDim::MAXDIM, 1);
  for (int axis = -std::min(strides.rank(), shape_.rank()); axis < 0; ++axis)
    strides[axis] = strides_[axis];
  return restrided(0, with_rank(shape_, TensorDim::MAXDIM), strides);
}

int64_t Tensor::offset_of(const Index& index) const {
  bool inside = !empty();
  int64_t offset = 0;
  for (int axis = -std::max(index.rank(), shape_.rank()); inside && axis < 0; ++axis) {
    if (-axis > shape_.rank()) {
      inside = index[axis] == 0;
    } else if (-axis > index.rank()) {
      inside = shape_[axis] == 1;
    } else {
      inside = index[axis] >= 0 && index[axis] < shape_[axis];
      if (inside) offset += index[axis] * strides_[axis];
    }
  }
  if (inside) return offset;
  throw std::out_of_range(cat("there is no element (", join(index, ", "), ") in ",
                              empty() ? "an empty tensor" : to_string(shape_)));
}

Index Tensor::index_of(int64_t position) const {
  if (position < 0 || position >= count_) {
    throw std::out_of_range(cat("there is no element ", position, " among ", count_));
  }
  Index index = shape_;
  for (int axis = shape_.rank() - 1; axis >= 0; position /= shape_[axis--]) {
    index[axis] = position % shape_[axis];
  }
  return index;
}

}  // namespace nntrainer
