// Tensor's copies, fills and casts.
#include <algorithm>
#include <array>

#include "base/error.h"
#include "kernels/matrix/blas.h"
#include "kernels/operands/strided.h"
#include "tensor/evaluate.h"

namespace nntrainer {
namespace {

/// The order of all four axes for a direction such as "0:2:1".
Axes parse_direction(std::string_view direction) {
  Axes order = {0};
  const std::vector<std::string> parts = split(direction, ':');
  for (const std::string& part : parts) {
    if (parts.size() == 3 && part.size() == 1) order.push_back(part[0] - '0' + 1);
  }
  constexpr std::array<int64_t, 4> kAxes = {0, 1, 2, 3};
  if (!std::is_permutation(order.begin(), order.end(), kAxes.begin(), kAxes.end())) {
    throw invalid("the direction \"", direction, "\" must name 0, 1 and 2 once each, as in 0:2:1");
  }
  return order;
}

}  // namespace

void Tensor::setValue(Scalar value) {
  alignas(uint64_t) std::array<std::byte, sizeof(uint64_t)> element{};
  value.store(element.data(), dtype_);
  const kernels::StridedLoop<2> loop(shape_, {strides_, Strides::filled(shape_.rank(), 0)});
  kernels::copy_strided(loop, 0, count_, size_of(dtype_), data_, element.data());
}

Tensor Tensor::clone() const {
  if (empty()) return {};
  Tensor copy = uninitialized(shape_, dtype_);
  copy.assign(*this);
  return copy;
}

// Plans and the training loop copy with this, so it stays clear of BLAS.
void Tensor::assign(const Tensor& from) const {
  require_dtype(from.dtype_);
  if (!same_extents(from.shape_, shape_) || from.empty() != empty()) {
    throw invalid("cannot copy ", from.shape_, " into ", shape_, "; the shapes must agree");
  }
  if (may_clobber(*this, from)) return assign(from.clone());
  if (data_ == from.data_) return;
  Strides from_strides = strides_;
  for (int axis = -std::min(shape_.rank(), from.shape_.rank()); axis < 0; ++axis)
    from_strides[axis] = from.strides_[axis];
  const kernels::StridedLoop<2> loop(shape_, {strides_, from_strides});
  kernels::copy_strided(loop, 0, count_, size_of(dtype_), data_, from.data_);
}

void Tensor::fill(const Tensor& from) {
  if (dtype_ == DType::kF32 && from.dtype_ == dtype_ && contiguous_ && from.contiguous_ &&
      count_ == from.count_ && same_extents(shape_, from.shape_) && !may_overlap(*this, from)) {
    return kernels::blas::copy(count_, from.data(), data());
  }
  assign(from);
}

void Tensor::copyData(const Tensor& from) {
  if (from.count_ != count_) {
    throw invalid("cannot copy ", from.shape_, " into ", shape_, "; the element counts must agree");
  }
  if (count_ == 0) return;
  if (same_extents(shape_, from.shape_)) return fill(from);
  fill((from.contiguous_ ? from : from.clone()).reshaped(shape_));
}

void Tensor::copy(const Tensor& from) {
  if (count_ == 0 || count_ != from.count_ || dtype_ != from.dtype_) {
    *this = from.clone();
    return;
  }
  Tensor target = shape_ == from.shape_ ? *this : reshaped(from.shape_);
  target.fill(from);
  *this = std::move(target);
}

Tensor Tensor::cast(DType dtype) const {
  Tensor out;
  cast(dtype, out);
  return out;
}

Tensor& Tensor::cast(DType dtype, Tensor& out) const {
  require_elements("cast", *this);
  evaluate("cast", {kernels::Function::kCast, {&dtype_, 1}, dtype}, std::array{this}, shape_, out);
  return out;
}

Tensor Tensor::transpose(std::string_view direction) const {
  Tensor out;
  transpose(direction, out);
  return out;
}

Tensor& Tensor::transpose(std::string_view direction, Tensor& out) const {
  const Tensor view = on_four_axes().permuted(parse_direction(direction));
  if (!out.empty() && (out.count_ != count_ || out.dtype_ != dtype_)) {
    check_output("transpose", out, dtype_, view.shape_);
  }
  out.copy(view);
  return out;
}

}  // namespace nntrainer
