// The loop of the tiles that broadcast four bytes of x. It is included once for each, in a
// namespace that has the vector types `Words` and `Sums`, the extents `kTileRows` and `kVectors`,
// and the function `add_dots`.

constexpr int64_t kLanes = sizeof(Words) / 4;
constexpr bool kHasFloatSums = !std::is_same_v<Sums, Words>;

/// Whole tiles from `row` on, for as long as there are rows. Gives the row that is next.
template <int kRows, int kCount>
[[gnu::noinline]] int64_t multiply_tiles(const TileOperands& t, int64_t row, int64_t column) {
  const int64_t x_stride = t.x_stride;
  const int64_t sum_stride = t.sum_stride;
  for (; row + kRows <= t.rows; row += kRows) {
    auto* const to = static_cast<int32_t*>(t.sums) + row * sum_stride + column;
    Sums own[kRows][kCount];
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < kCount; ++v) {
        own[r][v] = Sums{};
        if (kHasFloatSums) __builtin_prefetch(to + r * sum_stride + v * kLanes, 1);
      }
    }
    const int8_t* w = t.panel + 4 * column;
    const int8_t* at = t.x + row * x_stride;
    for (const int8_t* const end = at + t.depth; at < end; at += 4, w += 4 * kPanelWidth) {
      Words weights[kCount];
#pragma GCC unroll 4
      for (int v = 0; v < kCount; ++v)
        std::memcpy(&weights[v], w + v * sizeof(Words), sizeof(Words));
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r) {
        int32_t four = 0;
        std::memcpy(&four, at + r * x_stride, sizeof four);
#pragma GCC unroll 4
        for (int v = 0; v < kCount; ++v)
          own[r][v] = add_dots(own[r][v], weights[v], Words{} + four);
      }
    }
    const float* const addend = kHasFloatSums ? t.addend : nullptr;
    const int64_t addend_stride = t.addend_stride;
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < kCount; ++v) {
        Sums total = own[r][v];
        if (addend != nullptr) {
          Sums added;
          std::memcpy(&added, addend + (row + r) * addend_stride + column + v * kLanes,
                      sizeof added);
          total += added;
        }
        std::memcpy(to + r * sum_stride + v * kLanes, &total, sizeof total);
      }
    }
  }
  return row;
}

template <int kCount, int kRows = kTileRows>
void multiply_rows(const TileOperands& t, int64_t row, int64_t column) {
  if (row + kRows <= t.rows) row = multiply_tiles<kRows, kCount>(t, row, column);
  if constexpr (kRows > 1) {
    if (row < t.rows) multiply_rows<kCount, kRows - 1>(t, row, column);
  }
}

template <int kCount = kVectors>
void multiply_columns(const TileOperands& t, int64_t column) {
  for (; column + kCount * kLanes <= t.width; column += kCount * kLanes)
    multiply_rows<kCount>(t, 0, column);
  if constexpr (kCount * kLanes > kColumnGroup) multiply_columns<kCount / 2>(t, column);
}

inline void multiply(const TileOperands& t) { multiply_columns(t, 0); }
