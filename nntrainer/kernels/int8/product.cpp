#include "kernels/int8/product.h"

#include <algorithm>

namespace nntrainer::kernels {
namespace {

constexpr int64_t kLineBytes = 64;
constexpr int64_t kRowsPerTask = 12;
/// The codes of a band of rows stay in the second-level cache while the panels pass.
constexpr int64_t kBandBytes = 400 << 10;
/// Each band fetches all the weights, so threads share out rows only if each gets so many.
constexpr int64_t kLeastBand = 48;

class Driver {
 public:
  Driver(const Int8Product& product, const Int8Operands& operands, const Workspace& workspace)
      : p_(product),
        in_(operands),
        depth_(depth_of(product)),
        codes_(workspace.shared<int8_t>()),
        row_scales_(reinterpret_cast<RowScale*>(codes_ + code_bytes(product))) {}

  static int64_t depth_of(const Int8Product& p) { return round_up(p.k(), kPanelWidth); }
  static int64_t code_bytes(const Int8Product& p) {
    return round_up(p.m, p.matrix.tile.rows) * depth_of(p);
  }
  /// Of a thread's scratch in `multiply`: the sums and the addends. A reversed panel follows.
  static int64_t output_floats(const Int8Product& p) {
    return (p.matrix.tile.rows + 1 + p.rank) * kPanelWidth;
  }

  void quantize(int64_t first, int64_t end, float* scratch) const {
    const int64_t k = p_.k();
    if (p_.rank > 0)
      steps_.project(in_.x + first * k, end - first, k, in_.down, p_.rank, p_.scale,
                     in_.low + first * p_.rank);
    auto* unplaced = reinterpret_cast<int8_t*>(scratch + depth_);
    for (int64_t row = first; row < end; ++row) {
      row_scales_[row] = steps_.quantize(in_.x + row * k, k, side(p_.reversed), 0, scratch,
                                         tile_.pairs_rows ? unplaced : codes_ + row * depth_);
      if (tile_.pairs_rows) tile_.place(unplaced, row, depth_, codes_);
    }
  }

  /// Some rows by the panel that starts at `column`.
  void multiply(int64_t first, int64_t end, int64_t column, float* scratch) const {
    auto* sums = reinterpret_cast<int32_t*>(scratch);
    const int8_t* panel = panel_at(column, reinterpret_cast<int8_t*>(scratch + output_floats(p_)));
    PanelOutput out{.row_scales = nullptr,
                    .side = side(!p_.reversed).from(column),
                    .weight_offset = tile_.weight_offset,
                    .addends = gather_addends(column, scratch + tile_.rows * kPanelWidth),
                    .low = nullptr,
                    .rank = p_.rank,
                    .y = nullptr,
                    .stride = p_.n(),
                    .width = width_at(column)};
    // A reversed panel lies in scattered squares of 64 lines, which the processor does not foresee.
    // So each strip prefetches its share of the next one.
    const int64_t strips = ceil_div(end - first, tile_.rows);
    const bool looks_ahead = p_.reversed && strips >= 4 && column + kPanelWidth < p_.n();
    const int64_t share = looks_ahead ? ceil_div(depth_, strips) : 0;
    const int8_t* next = square(looks_ahead ? column + kPanelWidth : 0, 0);
    const int64_t next_stride = kPanelWidth * p_.matrix.padded_columns();
    for (int64_t row = first, line = 0; row < end; row += tile_.rows) {
      const int rows = static_cast<int>(std::min<int64_t>(tile_.rows, end - row));
      out.row_scales = row_scales_ + row;
      out.low = in_.low + row * p_.rank;
      out.y = in_.y + row * out.stride + column;
      for (int64_t r = 0; r < rows; ++r) {
        for (int64_t i = 0; i < kPanelWidth; i += 16)
          __builtin_prefetch(out.y + r * out.stride + i, 1);
      }
      for (const int64_t last = std::min(line + share, depth_); line < last; ++line)
        __builtin_prefetch(next + (line >> 6) * next_stride + (line & 63) * kLineBytes, 0, 2);
      tile_.multiply(
          {codes_ + row * depth_, depth_, rows, panel, depth_, kPanelWidth, sums, kPanelWidth});
      steps_.finish(sums, rows, out);
    }
  }

 private:
  Side side(bool of_rows) const {
    return of_rows ? p_.matrix.row_side(in_.packed) : p_.matrix.column_side(in_.packed);
  }
  int64_t width_at(int64_t column) const { return std::min(kPanelWidth, p_.n() - column); }

  /// The packed codes for 64 columns of the result by 64 of the depth.
  const int8_t* square(int64_t column, int64_t k) const {
    if (p_.reversed) std::swap(column, k);
    return reinterpret_cast<const int8_t*>(in_.packed + p_.matrix.side_bytes()) +
           column * p_.matrix.padded_columns() + k * kPanelWidth;
  }

  const int8_t* panel_at(int64_t column, int8_t* scratch) const {
    if (!p_.reversed) return square(column, 0);
    for (int64_t k = 0; k < depth_; k += kPanelWidth)
      steps_.transpose(square(column, k), scratch + k * kPanelWidth);
    return scratch;
  }

  const float* gather_addends(int64_t column, float* to) const {
    for (int64_t r = 0; r <= p_.rank; ++r) {
      const float* from = r == 0 ? in_.bias : in_.up + (r - 1) * p_.n();
      float* row = to + r * kPanelWidth;
      std::fill(from != nullptr ? std::copy_n(from + column, width_at(column), row) : row,
                row + kPanelWidth, 0.0F);
    }
    return to;
  }

  const Int8Product& p_;
  const Int8Operands& in_;
  const Tile& tile_ = p_.matrix.tile;
  const Int8Steps& steps_ = int8_steps();
  int64_t depth_;
  int8_t* codes_;
  RowScale* row_scales_;
};

}  // namespace

ScratchSize int8_product_scratch(const Int8Product& p) {
  const int64_t depth = Driver::depth_of(p);
  return {Driver::code_bytes(p) + p.m * int64_t{sizeof(RowScale)},
          std::max(float_bytes(depth) + depth,
                   float_bytes(Driver::output_floats(p)) + (p.reversed ? depth * kPanelWidth : 0))};
}

void int8_product(const Int8Product& p, const Int8Operands& operands, const Workspace& workspace) {
  if (p.m == 0) return;
  const Driver driver(p, operands, workspace);
  workspace.pool.for_ranges(p.m, kRowsPerTask, [&](int64_t first, int64_t end, int thread) {
    driver.quantize(first, end, workspace.local(thread));
  });
  // Cutting y changes no bits, so here the thread count may decide.
  const int64_t bands = std::max(ceil_div(p.m * p.k(), kBandBytes),
                                 std::min<int64_t>(workspace.pool.threads(), p.m / kLeastBand));
  const int64_t band = round_up(ceil_div(p.m, bands), p.matrix.tile.rows);
  const int64_t panels = ceil_div(p.n(), kPanelWidth);
  workspace.pool.for_each(ceil_div(p.m, band) * panels, [&](int64_t task, int thread) {
    const int64_t first = task / panels * band;
    driver.multiply(first, std::min(first + band, p.m), task % panels * kPanelWidth,
                    workspace.local(thread));
  });
}

}  // namespace nntrainer::kernels
