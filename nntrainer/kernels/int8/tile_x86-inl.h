// The loop of x86's vector tiles. It is included once for each instruction set, in a namespace that
// has the type `Words`, the extents `kTileRows` and `kVectors`, and the function `add_dots`.

template <int kRows>
void multiply_rows(const int8_t* x, const int8_t* panel, int64_t depth, int32_t* sums) {
  constexpr int kLanes = sizeof(Words) / 4;
  for (int column = 0; column < kPanelWidth; column += kVectors * kLanes) {
    Words own[kRows][kVectors] = {};
    const int8_t* w = panel + 4 * column;
    for (const int8_t* at = x; at < x + depth; at += 4, w += 4 * kPanelWidth) {
      Words weights[kVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v)
        std::memcpy(&weights[v], w + v * sizeof(Words), sizeof(Words));
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r) {
        int32_t four = 0;
        std::memcpy(&four, at + r * depth, sizeof four);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v)
          own[r][v] = add_dots(own[r][v], weights[v], Words{} + four);
      }
    }
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        const Words total = own[r][v];
        std::memcpy(sums + r * kPanelWidth + column + v * kLanes, &total, sizeof total);
      }
    }
  }
}

template <int kRows = kTileRows>
void multiply(const int8_t* x, int rows, const int8_t* panel, int64_t depth, int32_t* sums) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return multiply<kRows - 1>(x, rows, panel, depth, sums);
  }
  multiply_rows<kRows>(x, panel, depth, sums);
}
