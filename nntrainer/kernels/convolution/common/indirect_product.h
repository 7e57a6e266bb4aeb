#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "kernels/convolution/common/sweep.h"

namespace nntrainer::kernels {

/// Consecutive terms of a sum: where the first one's factors are in a and b, and how many follow.
struct Terms {
  int64_t a, b, count;
};

/// Memory that a later product needs. This one prefetches `step` more floats of it with each of its
/// rows. It need not be valid.
struct Upcoming {
  const float* data;
  int64_t step;
};

/// Spreads the prefetching of up to three ranges evenly over a series of products.
class Lookahead {
 public:
  /// `rows` counts those of all the products.
  explicit Lookahead(int64_t rows) : rows_(rows) {}

  void add(const float* data, Interval floats) {
    if (data == nullptr || floats.size() == 0) return;
    ranges_[count_++] = {data + floats.begin, ceil_div(floats.size(), rows_)};
  }
  /// For the next product, which has `rows` rows.
  std::span<const Upcoming> take(int64_t rows) {
    for (size_t k = 0; k < count_; ++k) ranges_[k].data += taken_ * ranges_[k].step;
    taken_ = rows;
    return {ranges_.data(), count_};
  }

 private:
  int64_t rows_;
  int64_t taken_ = 0;
  std::array<Upcoming, 3> ranges_{};
  size_t count_ = 0;
};

/// A matrix product whose left factor is never laid out as a matrix: its element at a row and a
/// term is at the row's offset plus the term's. Every convolution pass is made of these, with
/// pixels as the rows and the window as the terms, or the other way round.
struct IndirectProduct {
  int64_t rows;
  int64_t width;  // of b and c; at most `GemmTiles::panel_width`
  std::span<const Terms> terms;

  const float* a;
  const int64_t* a_rows;
  int64_t a_step;  // from a term to the next

  const float* b;  // read in whole vectors
  int64_t b_step;

  float* c;
  const int64_t* c_rows;
  Epilogue epilogue{};
  std::span<const Upcoming> upcoming{};
  const float* next_b = nullptr;  // of the next product, if that is not in the cache
};

/// Each element of c is one chain of multiply-adds in the order of the terms.
void multiply(const IndirectProduct& product);

/// Copies `width` floats from each offset into rows `to_step` apart. What follows them in the last
/// vector is arbitrary, but nothing outside `from` is read.
void gather_rows(std::span<const float> from, std::span<const int64_t> offsets, int64_t width,
                 float* to, int64_t to_step);

}  // namespace nntrainer::kernels
