#include "base/shape.h"

#include <algorithm>

#include "base/error.h"

namespace nntrainer {

Shape::Shape(std::initializer_list<int64_t> extents)
    : Shape(std::span(extents.begin(), extents.size())) {}

Shape::Shape(std::span<const int64_t> extents) {
  for (const int64_t extent : extents) push_back(extent);
}

Shape Shape::filled(int rank, int64_t extent) {
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(extent);
  return shape;
}

void Shape::push_back(int64_t extent) {
  if (rank_ == kMaxRank) throw invalid("a tensor has at most ", kMaxRank, " axes");
  extents_[rank_++] = extent;
}

int64_t Shape::count(int first_axis, int end_axis) const {
  int64_t product = 1;
  for (int axis = first_axis; axis < end_axis; ++axis) {
    if (extents_[axis] < 0) throw invalid("the shape ", *this, " has a negative extent");
    if (__builtin_mul_overflow(product, extents_[axis], &product) || product > kMaxElements) {
      throw invalid("the shape ", *this, " is too large; a tensor holds at most 2^40 elements");
    }
  }
  return product;
}

std::string to_string(const Shape& shape) {
  return shape.rank() == 0 ? "scalar" : join(shape, ":");
}

Strides row_major_strides(const Shape& shape) {
  Strides strides = shape;
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Shape permuted(const Shape& shape, const Axes& order) {
  Shape result;
  for (const int64_t axis : order) result.push_back(shape[static_cast<int>(axis)]);
  return result;
}

Axes inverse_permutation(const Axes& order) {
  Axes inverse = order;
  for (int axis = 0; axis < order.rank(); ++axis) inverse[static_cast<int>(order[axis])] = axis;
  return inverse;
}

void check_permutation(const Axes& order, int rank) {
  bool complete = order.rank() == rank;
  for (int axis = 0; axis < rank; ++axis) {
    complete = complete && std::find(order.begin(), order.end(), axis) != order.end();
  }
  if (!complete) {
    throw invalid("the order ", join(order, ","), " does not name each of ", rank, " axes once");
  }
}

int resolve_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) throw invalid("there is no axis ", axis, " among ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace nntrainer
