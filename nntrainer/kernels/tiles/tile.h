#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace nntrainer::kernels {

// Every processor's dot products of narrow numbers take four bytes from each side for a sum of 32
// bits: four 8-bit codes, or two bf16. So a panel holds `kPanelWidth` outputs as
// [depth / 4][kPanelWidth][4] bytes, whatever its numbers are.

inline constexpr int64_t kPanelWidth = 64;
/// Sums of so many products of codes from -127 to 127 stay within 32 bits.
inline constexpr int64_t kGreatestInt8Depth = 1 << 17;
/// A tile computes columns in multiples of this.
inline constexpr int64_t kColumnGroup = 16;

enum class Factors {
  kInt8,   // from -127 to 127, with int32 sums modulo 2^32
  kBytes,  // the same from -128 to 127
  kBf16,   // with float32 sums
};

/// Rows of x by the first `width` columns of a panel. Depths and x's stride are in bytes.
struct TileOperands {
  const int8_t* x;
  int64_t x_stride, rows;
  const int8_t* panel;
  int64_t depth, width;
  void* sums;
  int64_t sum_stride;
  /// For bf16: null, or rows that are added to the sums. They may be the sums' memory.
  const float* addend = nullptr;
  int64_t addend_stride = 0;
};

/// The innermost loop of a narrow product, and the only code that names an instruction set. Sums of
/// codes are exact, so all their tiles agree.
struct Tile {
  std::string_view name;
  void (*multiply)(const TileOperands& operands);
  /// It is fastest with multiples of this. One for `kInt8` or `kBf16` may read x up to the next.
  int rows;
  int depth_group;  // a depth is a multiple of this, which divides `kPanelWidth`
  /// 128 for the side that the instruction takes as unsigned: it holds each code plus this.
  int weight_offset = 0;
  int x_offset = 0;
  /// Whether two rows of x take turns, 8 bytes each.
  bool pairs_rows = false;

  /// Copies a row to its place in an x whose stride is `depth`.
  void place(const int8_t* codes, int64_t row, int64_t depth, int8_t* x) const;
};

/// The tiles that this processor claims to run within `instruction_set()`, the fastest first.
/// The last is portable.
std::vector<Tile> tiles_for(Factors factors);

/// Those besides the portable one. Each architecture has its own file.
std::vector<Tile> vector_tiles(Factors factors);

/// Whether it gives the right sums for a fixed set of operands.
bool passes_comparison(const Tile& tile, Factors factors);

/// The first of `tiles_for` that passes. Some tiles have run on no machine of ours.
const Tile& best_tile(Factors factors);

inline bool is_portable(const Tile& tile) { return tile.name == "portable"; }

}  // namespace nntrainer::kernels
