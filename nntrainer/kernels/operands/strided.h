#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "base/shape.h"

namespace nntrainer::kernels {

/// Walks one shape through `kOperands` sets of strides, in runs along the last axis.
/// Axes that every operand steps through evenly are merged first, which makes the runs long.
template <size_t kOperands>
class StridedLoop {
 public:
  using Offsets = std::array<int64_t, kOperands>;

  StridedLoop(const Shape& shape, const std::array<Strides, kOperands>& strides) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      count_ *= shape[axis];
      if (shape[axis] == 1) continue;
      bool merges = rank_ > 0;
      for (size_t k = 0; merges && k < kOperands; ++k) {
        merges = strides_[rank_ - 1][k] == strides[k][axis] * shape[axis];
      }
      if (!merges) extents_[rank_++] = 1;
      extents_[rank_ - 1] *= shape[axis];
      for (size_t k = 0; k < kOperands; ++k) strides_[rank_ - 1][k] = strides[k][axis];
    }
    if (rank_ == 0) extents_[rank_++] = 1;
  }

  int64_t count() const { return count_; }
  /// Each operand's stride inside a run.
  const Offsets& steps() const { return strides_[rank_ - 1]; }
  /// Each operand's stride from one run to the next.
  const Offsets& run_steps() const { return strides_[rank_ > 1 ? rank_ - 2 : 0]; }

  /// Calls `body(offsets, runs, length)` for stacks of runs that cover elements [begin, end).
  template <typename Body>
  void for_stacks(int64_t begin, int64_t end, const Body& body) const {
    if (begin >= end) return;
    const int last = rank_ - 1;
    std::array<int64_t, kMaxRank> index{};
    Offsets offsets{};
    int64_t rest = begin;
    for (int axis = last; axis >= 0; --axis) {
      move(index, offsets, axis, rest % extents_[axis]);
      rest /= extents_[axis];
    }
    while (begin < end) {
      const int64_t room = extents_[last] - index[last];
      const int64_t length = room < end - begin ? room : end - begin;
      const int64_t runs =
          last > 0 && length == extents_[last]
              ? std::min(extents_[last - 1] - index[last - 1], (end - begin) / length)
              : 1;
      body(offsets, runs, length);
      if (runs > 1) move(index, offsets, last - 1, runs - 1);
      begin += runs * length;
      move(index, offsets, last, length);
      for (int axis = last; axis > 0 && index[axis] == extents_[axis]; --axis) {
        move(index, offsets, axis, -extents_[axis]);
        move(index, offsets, axis - 1, 1);
      }
    }
  }

 private:
  void move(std::array<int64_t, kMaxRank>& index, Offsets& offsets, int axis, int64_t by) const {
    index[axis] += by;
    for (size_t k = 0; k < kOperands; ++k) offsets[k] += by * strides_[axis][k];
  }

  std::array<int64_t, kMaxRank> extents_{};
  std::array<Offsets, kMaxRank> strides_{};
  int rank_ = 0;
  int64_t count_ = 1;
};

/// Strides that read a row-major `from` as `to`, repeating along the axes that it lacks or has
/// as 1.
Strides broadcast_strides(const Shape& from, const Shape& to);

/// Copies elements [begin, end) of a loop over {to, from}. The two must not overlap.
void copy_strided(const StridedLoop<2>& loop, int64_t begin, int64_t end, int64_t element_bytes,
                  void* to, const void* from);

}  // namespace nntrainer::kernels
