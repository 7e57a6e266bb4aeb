#include "tensor/tensor_dim.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <ostream>

#include "base/error.h"

namespace nntrainer {
namespace {

static_assert(static_cast<DType>(TensorDim::DataType::BOOL) == DType::kBool);

Shape shape_of(std::initializer_list<AnyInteger> extents) {
  Shape shape;
  for (const AnyInteger extent : extents) shape.push_back(extent.value);
  return shape;
}

}  // namespace

TensorDim::TensorDim(std::initializer_list<AnyInteger> extents)
    : TensorDim(extents.size() == 0 ? TensorDim() : of(shape_of(extents))) {}

TensorDim::TensorDim(int64_t batch, int64_t channel, int64_t height, int64_t width, Format format,
                     DataType type)
    : TensorDim(of({batch, channel, height, width}, static_cast<DType>(type))) {
  format_ = format;
}

TensorDim TensorDim::of(const Shape& shape, DType dtype) {
  if (shape.rank() > static_cast<int>(MAXDIM) ||
      std::any_of(shape.begin(), shape.end(), [](int64_t extent) { return extent < 1; })) {
    throw invalid("a TensorDim cannot be ", shape, "; it has up to four extents, each at least 1");
  }
  if (static_cast<uint64_t>(shape.count()) > std::numeric_limits<size_t>::max()) {
    throw invalid("the shape ", shape, " is too large for this processor's addresses");
  }
  TensorDim dim;
  dim.extents_.fill(1);
  std::copy_backward(shape.begin(), shape.end(), dim.extents_.end());
  dim.type_ = static_cast<DataType>(dtype);
  return dim;
}

TensorDim TensorDim::parse(std::string_view text) {
  Shape shape;
  for (const std::string& part : split(text, ':')) {
    int64_t extent = 0;
    const char* end = part.data() + part.size();
    const auto [stop, error] = std::from_chars(part.data(), end, extent);
    if (error != std::errc() || stop != end) {
      throw invalid("\"", text, "\" is not a shape; write whole numbers as in 3:32:32");
    }
    shape.push_back(extent);
  }
  return of(shape);
}

size_t TensorDim::getTensorDim(unsigned axis) const { return extents_[resolve_axis(axis, MAXDIM)]; }

void TensorDim::setTensorDim(unsigned axis, int64_t extent) {
  Shape changed = isEmpty() ? Shape::filled(MAXDIM, 1) : shape();
  changed[resolve_axis(axis, MAXDIM)] = extent;
  extents_ = of(changed).extents_;
}

size_t TensorDim::rank() const {
  return std::count_if(extents_.begin(), extents_.end(), [](int64_t extent) { return extent > 1; });
}

std::string to_string(const TensorDim& dim) {
  return cat(dim.dtype(), " ", dim.shape(), dim.getFormat() == Tformat::NHWC ? " NHWC" : "");
}

std::ostream& operator<<(std::ostream& stream, const TensorDim& dim) {
  return stream << to_string(dim);
}

}  // namespace nntrainer
