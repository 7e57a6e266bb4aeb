#include <gtest/gtest.h>

#include <bit>
#include <cstring>
#include <functional>
#include <iostream>

#include "base/random.h"
#include "base/shape.h"
#include "kernels/tiles/tile.h"

namespace nntrainer::test {
namespace {

using kernels::Factors;
using kernels::kPanelWidth;
using kernels::Tile;

/// Whole numbers, whose sums are exact in every type. `code(i)` gives the weights by column and
/// term, and then x.
void expect_exact_sums(const Tile& tile, Factors factors, int64_t rows, int64_t terms,
                       int64_t width, const std::function<int(int64_t)>& code) {
  const int64_t size = factors == Factors::kBf16 ? 2 : 1;
  const int64_t depth = terms * size;
  const auto write = [&](int number, int8_t* to) {
    const uint32_t bits =
        size == 2 ? std::bit_cast<uint32_t>(static_cast<float>(number)) >> 16 : number;
    std::memcpy(to, &bits, size);
  };
  std::vector<int> codes((kPanelWidth + rows) * terms);
  for (int64_t i = 0; i < std::ssize(codes); ++i)
    codes[i] = code(i) + (i < kPanelWidth * terms ? tile.weight_offset : tile.x_offset);
  const int* own_rows = codes.data() + kPanelWidth * terms;
  std::vector<int8_t> panel(kPanelWidth * depth);
  for (int64_t column = 0; column < kPanelWidth; ++column) {
    for (int64_t k = 0; k < depth; k += size)
      write(codes[column * terms + k / size], &panel[(k / 4 * kPanelWidth + column) * 4 + k % 4]);
  }
  std::vector<int8_t> x((factors == Factors::kBytes ? rows : round_up(rows, tile.rows)) * depth,
                        99);
  std::vector<int8_t> line(depth);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t k = 0; k < terms; ++k) write(own_rows[row * terms + k], &line[k * size]);
    tile.place(line.data(), row, depth, x.data());
  }
  std::vector<int32_t> sums(rows * width, -1);
  tile.multiply({x.data(), depth, rows, panel.data(), depth, width, sums.data(), width});
  for (int64_t i = 0; i < rows * width; ++i) {
    int64_t sum = 0;
    for (int64_t k = 0; k < terms; ++k)
      sum += int64_t{own_rows[i / width * terms + k]} * codes[i % width * terms + k];
    ASSERT_EQ(sums[i], size == 2 ? std::bit_cast<int32_t>(static_cast<float>(sum))
                                 : static_cast<int32_t>(sum))
        << rows << " by " << terms << " by " << width;
  }
}

TEST(Tiles, EachEqualsTheScalarSums) {
  for (const Factors factors : {Factors::kInt8, Factors::kBytes, Factors::kBf16}) {
    const int least = factors == Factors::kBytes ? -128 : -127;
    for (const Tile& tile : kernels::tiles_for(factors)) {
      SCOPED_TRACE(tile.name);
      std::cout << "comparing the tile " << tile.name << "\n";
      EXPECT_TRUE(kernels::passes_comparison(tile, factors));
      for (int rows = 1; rows <= 2 * tile.rows + 1; ++rows) {
        const Random random(rows);
        expect_exact_sums(tile, factors, rows, tile.depth_group * (1 + rows % 5),
                          kernels::kColumnGroup * (1 + rows % 4), [&](int64_t i) {
                            return static_cast<int>(random.below(i, 128 - least)) + least;
                          });
      }
      const int64_t terms = factors == Factors::kBf16 ? 512 : 4096;
      for (const int weight : {least, 127}) {
        for (const int x : {least, 127})
          expect_exact_sums(tile, factors, 1, terms, kernels::kColumnGroup,
                            [&](int64_t i) { return i < kPanelWidth * terms ? weight : x; });
      }
    }
  }
}

TEST(Tiles, OneWrongSumFailsTheComparison) {
  static const Tile kRight = kernels::tiles_for(Factors::kInt8).front();
  Tile wrong = kRight;
  wrong.multiply = [](const kernels::TileOperands& t) {
    kRight.multiply(t);
    if (t.rows == 3) static_cast<int32_t*>(t.sums)[2 * t.sum_stride + t.width - 1] ^= 1;
  };
  EXPECT_FALSE(kernels::passes_comparison(wrong, Factors::kInt8));
  EXPECT_EQ(kernels::best_tile(Factors::kInt8).name, kRight.name);
}

}  // namespace
}  // namespace nntrainer::test
