#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace nntrainer::kernels {

// A panel holds the codes of `kPanelWidth` outputs as [depth / 4][kPanelWidth][4], which is what
// every processor's 8-bit dot product reads. Codes run from -127 to 127, and a depth is a multiple
// of `kPanelWidth`.
inline constexpr int64_t kPanelWidth = 64;
/// Sums of so many products stay within 32 bits.
inline constexpr int64_t kGreatestInt8Depth = 1 << 17;

/// The innermost loop of an 8-bit product. Its sums are exact, so all tiles agree.
struct Int8Tile {
  /// Writes `sums` [rows][kPanelWidth], modulo 2^32. It may read `x` and write `sums` for as many
  /// rows as the tile has.
  using Multiply = void(const int8_t* x, int rows, const int8_t* panel, int64_t depth,
                        int32_t* sums);

  std::string_view name;
  int rows;  // the most in one call
  Multiply* multiply;
  /// 128 where the instruction takes unsigned weights: the panel holds each code plus this.
  int weight_offset = 0;
  /// Whether two rows of x take turns, 8 codes each. Else rows follow each other.
  bool pairs_rows = false;

  /// Copies a row's codes to their place in x.
  void place(const int8_t* codes, int64_t row, int64_t depth, int8_t* x) const;
};

/// The tiles that this processor claims to run within `instruction_set()`, the fastest first.
/// The last is portable.
std::vector<Int8Tile> int8_tiles();
/// Those besides the portable one. Each architecture has its own file.
std::vector<Int8Tile> vector_int8_tiles();

/// Whether it gives the portable tile's sums for a fixed set of operands.
bool passes_comparison(const Int8Tile& tile);

/// The first of `int8_tiles` that passes. Some tiles have run on no machine of ours.
const Int8Tile& int8_tile();

}  // namespace nntrainer::kernels
