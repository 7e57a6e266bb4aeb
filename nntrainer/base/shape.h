#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace nntrainer {

inline constexpr int kMaxRank = 8;
/// Far above any real tensor, and low enough that sums of byte counts cannot overflow.
inline constexpr int64_t kMaxElements = int64_t{1} << 40;

/// Up to `kMaxRank` integers, held inline so that views of a tensor never allocate.
/// It serves for extents, and under the names below for strides, indices and lists of axes.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<int64_t> extents);
  explicit Shape(std::span<const int64_t> extents);
  static Shape filled(int rank, int64_t extent);

  int rank() const { return rank_; }
  /// A negative axis counts from the end.
  int64_t operator[](int axis) const { return extents_[axis < 0 ? axis + rank_ : axis]; }
  int64_t& operator[](int axis) { return extents_[axis < 0 ? axis + rank_ : axis]; }
  const int64_t* begin() const { return extents_.data(); }
  const int64_t* end() const { return extents_.data() + rank_; }
  void push_back(int64_t extent);

  /// The product of the extents. Throws if one is negative or the product passes `kMaxElements`.
  int64_t count() const { return count(0, rank_); }
  int64_t count(int first_axis, int end_axis) const;

  bool operator==(const Shape& other) const = default;

 private:
  std::array<int64_t, kMaxRank> extents_{};
  int rank_ = 0;
};

using Strides = Shape;  // in elements
using Index = Shape;
using Axes = Shape;

/// "2:3:4", or "scalar" at rank 0.
std::string to_string(const Shape& shape);
Strides row_major_strides(const Shape& shape);
/// Entry k of the result is entry `order[k]` of `shape`.
Shape permuted(const Shape& shape, const Axes& order);
Axes inverse_permutation(const Axes& order);
/// Throws unless `order` names each of `rank` axes once.
void check_permutation(const Axes& order, int rank);
/// `axis` counted from the front. Throws if there is no such axis.
int resolve_axis(int64_t axis, int rank);

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

}  // namespace nntrainer
