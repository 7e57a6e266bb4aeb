#pragma once

#include <cstdint>
#include <span>

#include "kernels/convolution.h"

namespace nntrainer::kernels {

/// Consecutive terms of a sum: where the first one's factors are in a and b, and how many follow.
struct Terms {
  int64_t a, b, count;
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
};

/// Each element of c is one chain of multiply-adds in the order of the terms.
void multiply(const IndirectProduct& product);

/// Copies `width` floats from each offset into rows `to_step` apart. What follows them in the last
/// vector is arbitrary, but nothing at or past `from + limit` is read.
void gather_rows(const float* from, int64_t limit, std::span<const int64_t> offsets, int64_t width,
                 float* to, int64_t to_step);

}  // namespace nntrainer::kernels
