#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "base/error.h"
#include "tensor/tensor.h"

namespace nntrainer {

/// Every index of a shape in row-major order, for a range-based `for`.
class Indices {
 public:
  class Iterator {
   public:
    Iterator(const Shape& shape, int64_t left)
        : shape_(shape), index_(Index::filled(shape.rank(), 0)), left_(left) {}

    const Index& operator*() const { return index_; }
    Iterator& operator++() {
      for (int axis = shape_.rank() - 1; axis >= 0 && ++index_[axis] == shape_[axis]; --axis)
        index_[axis] = 0;
      --left_;
      return *this;
    }
    bool operator==(const Iterator& other) const { return left_ == other.left_; }

   private:
    Shape shape_;
    Index index_;
    int64_t left_;
  };

  explicit Indices(const Shape& shape) : shape_(shape) {}

  Iterator begin() const { return {shape_, shape_.count()}; }
  Iterator end() const { return {shape_, 0}; }

 private:
  Shape shape_;
};

// A reader is anything with `shape()` and a call that takes an index. A Tensor is one.

/// Reads a tensor's elements as `T&`, so that they can also be written.
template <typename T>
class Elements {
 public:
  explicit Elements(Tensor tensor) : tensor_(std::move(tensor)) {}

  const Shape& shape() const { return tensor_.shape(); }
  T& operator()(const Index& index) const { return tensor_.at<T>(index); }

 private:
  Tensor tensor_;
};

/// Reads numbers from a tensor or from a function of the index.
class NumberReader {
 public:
  NumberReader(const Shape& shape, std::function<Scalar(const Index&)> element)
      : shape_(shape), element_(std::move(element)) {}
  NumberReader(const Tensor& tensor) : NumberReader(tensor.shape(), tensor) {}

  const Shape& shape() const { return shape_; }
  Scalar operator()(const Index& index) const { return element_(index); }

 private:
  Shape shape_;
  std::function<Scalar(const Index&)> element_;
};

/// Calls `visit(index, left(index), right(index))` in row-major order, for readers of one shape.
template <typename Left, typename Right, typename Visit>
void zip(const Left& left, const Right& right, Visit&& visit) {
  if (left.shape() != right.shape()) {
    throw invalid("zip got the shapes ", left.shape(), " and ", right.shape(), "; they must agree");
  }
  for (const Index& index : Indices(left.shape())) visit(index, left(index), right(index));
}

/// Two numbers agree if they are at most `absolute + relative * |right|` apart.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
  bool nan_equals_nan = false;
};

struct Difference {
  Index index;
  Scalar left;
  Scalar right;
  double distance;  // infinite where one is NaN
};

struct Comparison {
  int64_t differing = 0;
  std::optional<Difference> first;
  std::optional<Difference> worst;  // the farthest apart of those that differ

  bool agrees() const { return differing == 0; }
};

Comparison compare(const NumberReader& left, const NumberReader& right,
                   const Tolerance& tolerance = {});

/// "2 elements differ; first at (0, 1): 3 against 4; worst at (1, 0): 5 against 9"
std::string to_string(const Comparison& comparison);

}  // namespace nntrainer
