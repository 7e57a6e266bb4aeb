#include "kernels/bf16/product.h"

#include <algorithm>

#include "base/shape.h"
#include "kernels/matrix/gemm_tiles.h"

namespace nntrainer::kernels {
namespace {

static_assert(kPanelWidth == kWidestPanel);

// A strip of a stays in the first-level cache, and a block of b in the second.
constexpr int64_t kBlockTerms = 256;
constexpr int64_t kBlockWords = kBlockTerms / 2;
constexpr int64_t kBlockColumns = 512;
constexpr int64_t kStripRows = 48;
// Lines of a matrix that are turned at once.
constexpr int64_t kTurnedLines = 16;

int64_t words_for(int64_t terms) { return round_up(terms, kTermGroup) / 2; }

struct Parts {
  const Tile* tile;
  const Bf16Steps* steps;
};

/// Products are too short to take a lock each.
Parts parts() {
  thread_local std::pair<const GemmTiles*, Parts> last{};
  if (const GemmTiles* set = &gemm_tiles(); set != last.first) {
    const Tile& tile = best_tile(Factors::kBf16);
    last = {set, {&tile, &bf16_steps(tile)}};
  }
  return last.second;
}

int64_t packed_words(int64_t k, int64_t n) { return words_for(k) * round_up(n, kPanelWidth); }

void pack_panels(const MatrixView& b, int64_t k, int64_t n, float* packed) {
  const Bf16Steps& steps = *parts().steps;
  const auto at = [&](int64_t term, int64_t column) {
    return reinterpret_cast<uint32_t*>(packed) +
           packed_words(k, column / kPanelWidth * kPanelWidth) + term / 2 * kPanelWidth +
           column % kPanelWidth;
  };
  if (b.column_stride == 1) {
    for (int64_t term = 0; term < k; term += kTermGroup) {
      for (int64_t column = 0; column < n; column += kPanelWidth) {
        steps.pair_across({b.from(term, column).data, std::min(kTermGroup, k - term),
                           std::min(kPanelWidth, n - column), b.row_stride},
                          at(term, column), kPanelWidth);
      }
    }
    return;
  }
  alignas(64) uint32_t lines[kTurnedLines * kBlockWords];
  for (int64_t column = 0; column < n; column += kTurnedLines) {
    const int64_t count = std::min(kTurnedLines, n - column);
    std::fill(lines + count * kBlockWords, std::end(lines), 0);
    for (int64_t term = 0; term < k; term += kBlockTerms) {
      const int64_t terms = std::min(kBlockTerms, k - term);
      steps.pair_along({b.from(term, column).data, count, terms, b.column_stride}, lines,
                       kBlockWords);
      steps.transpose(lines, kTurnedLines, words_for(terms), kBlockWords, at(term, column),
                      kPanelWidth);
    }
  }
}

/// Some rows of a by one block of terms, as the tile reads them.
class Strip {
 public:
  explicit Strip(const Parts& parts) : tile_(*parts.tile), steps_(*parts.steps) {}

  int64_t most_rows() const { return kStripRows / tile_.rows * tile_.rows; }

  void load(const MatrixView& a, int64_t rows, int64_t terms) {
    rows_ = rows;
    words_ = words_for(terms);
    if (a.column_stride == 1 && !tile_.pairs_rows)
      return steps_.pair_along({a.data, rows, terms, a.row_stride}, x_, words_);
    for (int64_t row = 0; row < rows; row += kTurnedLines) {
      const int64_t count = std::min(kTurnedLines, rows - row);
      uint32_t* to = x_ + row * words_;
      if (a.column_stride == 1) {
        steps_.pair_along({a.from(row, 0).data, count, terms, a.row_stride}, to, words_);
      } else {
        steps_.pair_across({a.from(row, 0).data, terms, count, a.column_stride}, spare_,
                           kTurnedLines);
        steps_.transpose(spare_, words_, kTurnedLines, kTurnedLines, to, words_);
      }
      if (tile_.pairs_rows) interleave(to, count);
    }
  }

  /// c = this times some columns of a panel, plus the rows of `addend` if there are any.
  void multiply(const float* panel, int64_t width, float* c, int64_t stride, const float* addend,
                int64_t addend_stride) {
    const int64_t whole = width / kColumnGroup * kColumnGroup;
    const auto* words = reinterpret_cast<const int8_t*>(panel);
    const auto* x = reinterpret_cast<const int8_t*>(x_);
    tile_.multiply(
        {x, 4 * words_, rows_, words, 4 * words_, whole, c, stride, addend, addend_stride});
    if (whole == width) return;
    auto* sums = reinterpret_cast<float*>(spare_);
    tile_.multiply(
        {x, 4 * words_, rows_, words + 4 * whole, 4 * words_, kColumnGroup, sums, kColumnGroup});
    const bool is_bias = addend != nullptr && addend_stride == 0;
    const Epilogue epilogue{.bias = is_bias ? addend + whole : nullptr,
                            .addend = addend != nullptr && !is_bias ? addend + whole : nullptr};
    steps_.finish({sums, rows_, width - whole, kColumnGroup}, epilogue, c + whole, stride);
  }

 private:
  void interleave(uint32_t* rows, int64_t count) {
    std::copy_n(rows, count * words_, spare_);
    for (int64_t row = 0; row < count; ++row)
      tile_.place(reinterpret_cast<int8_t*>(spare_ + row * words_), row, 4 * words_,
                  reinterpret_cast<int8_t*>(rows));
  }

  const Tile& tile_;
  const Bf16Steps& steps_;
  int64_t rows_ = 0;
  int64_t words_ = 0;
  alignas(64) uint32_t x_[kStripRows * kBlockWords];
  alignas(64) uint32_t spare_[kTurnedLines * kBlockWords];
};

/// For at most a block of terms. The panels are `panel_stride` apart.
void multiply_block(const Gemm& p, const float* panels, int64_t panel_stride,
                    std::span<const float> next) {
  const Parts own = parts();
  Strip strip(own);
  const int64_t calls = ceil_div(p.m, strip.most_rows()) * ceil_div(p.n, kPanelWidth);
  const int64_t share = ceil_div(std::ssize(next), std::max<int64_t>(calls, 1));
  const float* ahead = next.data();
  for (int64_t row = 0; row < p.m; row += strip.most_rows()) {
    const Gemm rows = p.block(row, std::min(strip.most_rows(), p.m - row), 0, p.n);
    strip.load(rows.a, rows.m, p.k);
    for (int64_t column = 0; column < p.n; column += kPanelWidth) {
      for (int64_t i = 0; i < share; i += 16) __builtin_prefetch(ahead + i, 0, 2);
      ahead += share;
      float* c = rows.c + column;
      const float* bias = p.bias != nullptr ? p.bias + column : nullptr;
      strip.multiply(panels + column / kPanelWidth * panel_stride,
                     std::min(kPanelWidth, p.n - column), c, p.c_stride, p.accumulate ? c : bias,
                     p.accumulate ? p.c_stride : 0);
    }
    const Epilogue rest{p.accumulate ? p.bias : nullptr, rows.addend, p.low, p.high};
    if (rest != Epilogue())
      own.steps->finish({rows.c, rows.m, p.n, p.c_stride}, rest, rows.c, p.c_stride);
  }
}

/// Calls `body(first term, block)`, and at least once, since even no terms set c.
void for_depths(const Gemm& p, const auto& body) {
  int64_t first = 0;
  do {
    body(first, p.part(first, std::min(kBlockTerms, p.k - first)));
    first += kBlockTerms;
  } while (first < p.k);
}

void multiply_packed(const Gemm& p, const float* packed, std::span<const float> next) {
  for_depths(p, [&](int64_t first, const Gemm& block) {
    multiply_block(block, packed + first / 2 * kPanelWidth, packed_words(p.k, kPanelWidth),
                   first == 0 ? next : std::span<const float>());
  });
}

int64_t scratch_words(int64_t k, int64_t n) {
  return packed_words(std::min(k, kBlockTerms), std::min(n, kBlockColumns));
}

void multiply(const Gemm& p, float* scratch) {
  const int64_t width =
      round_up(ceil_div(p.n, std::max<int64_t>(1, ceil_div(p.n, kBlockColumns))), kPanelWidth);
  for (int64_t column = 0; column < p.n; column += width) {
    for_depths(p.block(0, p.m, column, std::min(width, p.n - column)),
               [&](int64_t /*first*/, const Gemm& block) {
                 pack_panels(block.b, block.k, block.n, scratch);
                 multiply_block(block, scratch, packed_words(block.k, kPanelWidth), {});
               });
  }
}

}  // namespace

const NarrowProducts kBf16Products{scratch_words, multiply, packed_words, pack_panels,
                                   multiply_packed};

const Bf16Steps& bf16_steps() { return *parts().steps; }

}  // namespace nntrainer::kernels
