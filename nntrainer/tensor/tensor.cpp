#include "tensor/tensor.h"

#include <cstdlib>
#include <limits>

#include "base/error.h"
#include "kernels/strided.h"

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

}  // namespace

Tensor Tensor::zeros(const Shape& shape, DType dtype) { return allocate(shape, dtype, true); }

Tensor Tensor::uninitialized(const Shape& shape, DType dtype) {
  return allocate(shape, dtype, false);
}

Tensor Tensor::borrow(void* data, const Shape& shape, DType dtype, std::shared_ptr<void> owner) {
  shape.count();
  Tensor tensor;
  tensor.owner_ = std::move(owner);
  tensor.data_ = static_cast<std::byte*>(data);
  tensor.shape_ = shape;
  tensor.strides_ = row_major_strides(shape);
  tensor.dtype_ = dtype;
  return tensor;
}

bool Tensor::is_contiguous() const {
  int64_t dense = 1;
  for (int axis = shape_.rank() - 1; axis >= 0; --axis) {
    if (shape_[axis] != 1 && strides_[axis] != dense) return false;
    dense *= shape_[axis];
  }
  return true;
}

Tensor Tensor::reshaped(const Shape& shape) const {
  if (shape.count() != count()) {
    throw invalid("cannot reshape ", shape_, " to ", shape, "; the element counts must agree");
  }
  return view_bytes(0, shape, dtype_);
}

Tensor Tensor::permuted(const Axes& order) const {
  check_permutation(order, shape_.rank());
  Tensor view = *this;
  view.shape_ = nntrainer::permuted(shape_, order);
  view.strides_ = nntrainer::permuted(strides_, order);
  return view;
}

Tensor Tensor::slice(int axis, int64_t first, int64_t length) const {
  axis = resolve_axis(axis, shape_.rank());
  if (first < 0 || length < 0 || length > shape_[axis] - first) {
    throw invalid("cannot take ", length, " from position ", first, " on axis ", axis, " of ",
                  shape_);
  }
  Tensor view = *this;
  view.shape_[axis] = length;
  view.data_ += first * strides_[axis] * size_of(dtype_);
  return view;
}

Tensor Tensor::view_bytes(int64_t byte_offset, const Shape& shape, DType dtype) const {
  if (!is_contiguous())
    throw invalid("this view of ", shape_, " is not contiguous; clone it first");
  if (byte_offset < 0 ||
      shape.count() * size_of(dtype) > static_cast<int64_t>(bytes()) - byte_offset) {
    throw invalid("a view of ", shape, " at byte ", byte_offset, " does not fit in ", shape_);
  }
  return borrow(data_ + byte_offset, shape, dtype, owner_);
}

Tensor Tensor::clone() const {
  if (empty()) return {};
  Tensor copy = uninitialized(shape_, dtype_);
  copy.assign(*this);
  return copy;
}

void Tensor::assign(const Tensor& from) const {
  require_dtype(from.dtype_);
  if (from.shape_ != shape_ || from.empty() != empty()) {
    throw invalid("cannot copy ", from.shape_, " into ", shape_, "; the shapes must agree");
  }
  const kernels::StridedLoop<2> loop(shape_, {strides_, from.strides_});
  kernels::copy_strided(loop, 0, count(), size_of(dtype_), data_, from.data_);
}

void Tensor::require_dtype(DType dtype) const {
  if (dtype != dtype_)
    throw invalid("the tensor holds ", dtype_, ", not ", dtype, "; cast it first");
}

}  // namespace nntrainer
