#include "kernels/int8/tile.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "base/random.h"
#include "base/system/log.h"
#include "kernels/int8/steps.h"

namespace nntrainer::kernels {
namespace {

void multiply_portably(const int8_t* x, int rows, const int8_t* panel, int64_t depth,
                       int32_t* sums) {
  for (int row = 0; row < rows; ++row, x += depth, sums += kPanelWidth) {
    int32_t own[kPanelWidth] = {};
    for (int64_t k = 0; k < depth; k += 4) {
      const int8_t* w = panel + k * kPanelWidth;
      for (int column = 0; column < kPanelWidth; ++column, w += 4) {
        // Two products fit 16 bits, and saying so lets a compiler use twice the lanes.
        own[column] += static_cast<int16_t>(x[k] * w[0] + x[k + 1] * w[1]) +
                       static_cast<int16_t>(x[k + 2] * w[2] + x[k + 3] * w[3]);
      }
    }
    std::copy_n(own, kPanelWidth, sums);
  }
}

Int8Tile first_that_passes() {
  const std::vector<Int8Tile> tiles = int8_tiles();
  for (const Int8Tile& tile : tiles) {
    if (passes_comparison(tile)) return tile;
    log_info("the 8-bit tile ", tile.name, " gives wrong sums here, and is not used");
  }
  return tiles.back();
}

}  // namespace

void Int8Tile::place(const int8_t* codes, int64_t row, int64_t depth, int8_t* x) const {
  if (!pairs_rows) return static_cast<void>(std::memcpy(x + row * depth, codes, depth));
  int8_t* to = x + row / 2 * 2 * depth + row % 2 * 8;
  for (int64_t k = 0; k < depth; k += 8) std::memcpy(to + 2 * k, codes + k, 8);
}

std::vector<Int8Tile> int8_tiles() {
  std::vector<Int8Tile> tiles = vector_int8_tiles();
  tiles.push_back({"portable", 4, multiply_portably});
  return tiles;
}

bool passes_comparison(const Int8Tile& tile) {
  constexpr int64_t kDepth = 3 * kPanelWidth;
  const Random random(1);
  std::vector<int8_t> codes((kPanelWidth + tile.rows) * kDepth);
  // Half are the extremes, which an instruction that saturates would get wrong.
  for (size_t i = 0; i < codes.size(); ++i)
    codes[i] =
        static_cast<int8_t>(std::clamp(static_cast<int>(random.bits(i) % 509) - 254, -127, 127));
  const int8_t* rows = codes.data() + kPanelWidth * kDepth;

  std::vector<int8_t> panel(kPanelWidth * kDepth);
  for (size_t i = 0; i < panel.size(); ++i)
    panel[i] = static_cast<int8_t>(codes[i] + tile.weight_offset);
  std::vector<int8_t> x(tile.rows * kDepth);
  std::vector<int32_t> expected(tile.rows * kPanelWidth);
  multiply_portably(rows, tile.rows, codes.data(), kDepth, expected.data());
  for (int64_t row = 0; row < tile.rows; ++row) {
    tile.place(rows + row * kDepth, row, kDepth, x.data());
    int offset = 0;
    for (int64_t k = 0; k < kDepth; ++k) offset += tile.weight_offset * rows[row * kDepth + k];
    for (int64_t i = 0; i < kPanelWidth; ++i) expected[row * kPanelWidth + i] += offset;
  }
  for (int count = 1; count <= tile.rows; ++count) {
    std::vector<int32_t> sums(expected.size(), -1);
    tile.multiply(x.data(), count, panel.data(), kDepth, sums.data());
    if (!std::equal(sums.begin(), sums.begin() + count * kPanelWidth, expected.begin()))
      return false;
  }
  return true;
}

const Int8Tile& int8_tile() {
  static std::mutex mutex;
  // By what stands for the instruction set, since asking the processor again is slow.
  static std::map<const Int8Steps*, Int8Tile> chosen;
  const std::lock_guard lock(mutex);
  const Int8Steps* set = &int8_steps();
  if (!chosen.contains(set)) chosen.emplace(set, first_that_passes());
  return chosen.at(set);
}

#if !defined(__x86_64__) && !defined(__aarch64__)
std::vector<Int8Tile> vector_int8_tiles() { return {}; }
#endif

}  // namespace nntrainer::kernels
