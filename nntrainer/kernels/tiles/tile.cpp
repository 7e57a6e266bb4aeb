#include "kernels/tiles/tile.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>
#include <type_traits>

#ifdef __aarch64__
#include <arm_neon.h>
#endif

#include "base/random.h"
#include "base/system/log.h"
#include "base/system/process.h"
#include "kernels/matrix/gemm_tiles.h"

namespace nntrainer::kernels {
namespace {

/// `Pair` holds the sum of two products. The narrower it is, the more lanes a compiler can use.
template <typename Pair>
void multiply_portably(const TileOperands& t) {
  for (int64_t row = 0; row < t.rows; ++row) {
    const int8_t* x = t.x + row * t.x_stride;
    int32_t own[kPanelWidth] = {};
    for (int64_t k = 0; k < t.depth; k += 4) {
      const int8_t* w = t.panel + k * kPanelWidth;
      for (int column = 0; column < kPanelWidth; ++column, w += 4) {
        own[column] += static_cast<Pair>(x[k] * w[0] + x[k + 1] * w[1]) +
                       static_cast<Pair>(x[k + 2] * w[2] + x[k + 3] * w[3]);
      }
    }
    std::copy_n(own, t.width, static_cast<int32_t*>(t.sums) + row * t.sum_stride);
  }
}

namespace widening {
using Words = int32_t __attribute__((vector_size(16)));
using Sums = float __attribute__((vector_size(16)));
#ifdef __aarch64__
constexpr int kTileRows = 4;
constexpr int kVectors = 4;
Sums multiply_add(Sums a, Sums b, Sums sums) { return vfmaq_f32(sums, a, b); }
#else
constexpr int kTileRows = 3;
constexpr int kVectors = 2;
Sums multiply_add(Sums a, Sums b, Sums sums) { return a * b + sums; }
#endif
#include "kernels/tiles/widening-inl.h"
}  // namespace widening

/// Whole numbers, so that float32 sums are exact too.
class Trial {
 public:
  Trial(const Tile& tile, Factors factors) : tile_(tile), factors_(factors) {
    std::vector<int8_t> row(kDepth);
    for (int64_t k = 0; k < count_; ++k) {
      for (int64_t column = 0; column < kPanelWidth; ++column) {
        const int64_t at = k * bytes_;
        write(weight(column, k), &panel_[(at / 4 * kPanelWidth + column) * 4 + at % 4]);
      }
    }
    for (int64_t r = 0; r < rows_; ++r) {
      for (int64_t k = 0; k < count_; ++k) write(factor(r, k), &row[k * bytes_]);
      tile.place(row.data(), r, kDepth, x_.data());
      for (int64_t column = 0; column < kPanelWidth; ++column) {
        int32_t sum = 0;
        for (int64_t k = 0; k < count_; ++k) sum += factor(r, k) * weight(column, k);
        expected_.push_back(factors == Factors::kBf16
                                ? std::bit_cast<int32_t>(static_cast<float>(sum + column))
                                : sum);
      }
    }
  }

  int64_t most_rows() const { return rows_; }

  /// Nothing else may be written.
  bool passes(int64_t rows, int64_t width) const {
    std::vector<float> addend(kPanelWidth);
    for (int64_t column = 0; column < kPanelWidth; ++column)
      addend[column] = static_cast<float>(column);
    std::vector<int32_t> sums(expected_.size(), -1);
    tile_.multiply({x_.data(), kDepth, rows, panel_.data(), kDepth, width, sums.data(), kPanelWidth,
                    addend.data()});
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      if (sums[i] != (i < rows * kPanelWidth && i % kPanelWidth < width ? expected_[i] : -1))
        return false;
    }
    return true;
  }

 private:
  static constexpr int64_t kDepth = 2 * kPanelWidth;

  /// Half are the extremes, which an instruction that saturates would get wrong.
  int code(int64_t index) const {
    return std::clamp(static_cast<int>(Random(1).bits(index) % 509) - 254,
                      factors_ == Factors::kBytes ? -128 : -127, 127);
  }
  int weight(int64_t column, int64_t k) const {
    return codes_[column + 3 * k] + tile_.weight_offset;
  }
  int factor(int64_t row, int64_t k) const { return codes_[5 * row + k] + tile_.x_offset; }

  std::vector<int> draw_codes() const {
    std::vector<int> codes(4 * kDepth);
    for (int64_t i = 0; i < std::ssize(codes); ++i) codes[i] = code(i);
    return codes;
  }

  void write(int number, int8_t* to) const {
    const auto half =
        static_cast<uint16_t>(std::bit_cast<uint32_t>(static_cast<float>(number)) >> 16);
    if (factors_ == Factors::kBf16) return static_cast<void>(std::memcpy(to, &half, sizeof half));
    *to = static_cast<int8_t>(number);
  }

  const Tile& tile_;
  Factors factors_;
  int64_t bytes_ = factors_ == Factors::kBf16 ? 2 : 1;
  int64_t count_ = kDepth / bytes_;
  int64_t rows_ = tile_.rows + 2;
  std::vector<int> codes_ = draw_codes();
  std::vector<int8_t> panel_ = std::vector<int8_t>(kPanelWidth * kDepth);
  std::vector<int8_t> x_ = std::vector<int8_t>(3 * int64_t{tile_.rows} * kDepth);
  std::vector<int32_t> expected_;
};

Tile first_that_passes(Factors factors) {
  const std::vector<Tile> tiles = tiles_for(factors);
  for (const Tile& tile : tiles) {
    if (passes_comparison(tile, factors)) return tile;
    log_info("the tile ", tile.name, " gives wrong sums here, and is not used");
  }
  return tiles.back();
}

}  // namespace

void Tile::place(const int8_t* codes, int64_t row, int64_t depth, int8_t* x) const {
  if (!pairs_rows) return static_cast<void>(std::memcpy(x + row * depth, codes, depth));
  int8_t* to = x + row / 2 * 2 * depth + row % 2 * 8;
  for (int64_t k = 0; k < depth; k += 8) std::memcpy(to + 2 * k, codes + k, 8);
}

std::vector<Tile> tiles_for(Factors factors) {
  std::vector<Tile> tiles = vector_tiles(factors);
  if (factors == Factors::kBf16) {
    tiles.push_back({"portable", widening::multiply, widening::kTileRows, 4});
  } else {
    tiles.push_back(
        {"portable",
         factors == Factors::kInt8 ? multiply_portably<int16_t> : multiply_portably<int32_t>, 4,
         4});
  }
  return tiles;
}

bool passes_comparison(const Tile& tile, Factors factors) {
  const Trial trial(tile, factors);
  for (int64_t rows = 1; rows <= trial.most_rows(); ++rows) {
    for (int64_t width = kColumnGroup; width <= kPanelWidth; width += kColumnGroup) {
      if (!trial.passes(rows, width)) return false;
    }
  }
  return true;
}

const Tile& best_tile(Factors factors) {
  // By what stands for the instruction set, since asking the processor again is slow.
  static std::map<std::pair<const GemmTiles*, Factors>, Tile> chosen;
  const std::lock_guard lock(process_mutex());
  const std::pair key(&gemm_tiles(), factors);
  if (!chosen.contains(key)) chosen.emplace(key, first_that_passes(factors));
  return chosen.at(key);
}

#if !defined(__x86_64__) && !defined(__aarch64__)
std::vector<Tile> vector_tiles(Factors /*factors*/) { return {}; }
#endif

}  // namespace nntrainer::kernels
