#include "kernels/int8/matrix.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/random.h"

namespace nntrainer::kernels {
namespace {

/// Undoes the four rotations that a product goes through.
constexpr float kRotationScale = 1.0F / (kPanelWidth * kPanelWidth);
/// A variance is a difference, which below this share of the mean square is mostly rounding.
constexpr float kLeastVariance = 1e-4F;

/// A line longer than a row, so that a column does not crowd into a few cache sets.
int64_t block_stride(const Int8Matrix& matrix) { return matrix.padded_columns() + 16; }

/// The root of `square`, with a sign that `index` decides.
float factor_of(float square, int64_t index) {
  return (Random(0).bits(index) & 1) != 0 ? std::sqrt(square) : -std::sqrt(square);
}

float inverse_of(float factor) { return factor != 0 ? 1 / factor : 0; }

class Packer {
 public:
  Packer(const Int8Matrix& matrix, const MatrixRows& source, std::byte* packed,
         const Workspace& workspace)
      : matrix_(matrix), source_(source), packed_(packed), inverses_(workspace.shared()) {}

  void measure_panel(int64_t first, float* block) const {
    load(first, block);
    steps_.moments(block, stride_, depth_, moments(first));
  }

  /// Sums the panels' moments in their order.
  void measure_columns() const {
    float* total = moments(0);
    for (int64_t first = kPanelWidth; first < matrix_.rows; first += kPanelWidth)
      std::transform(total, total + 2 * depth_, moments(first), total, std::plus());
    const Side side = matrix_.column_side(packed_);
    const float share = 1 / static_cast<float>(matrix_.rows);
    for (int64_t k = 0; k < depth_; ++k) {
      const float mean = total[k] * share;
      const float square = total[depth_ + k] * share;
      writable(side.centres)[k] = mean;
      writable(side.factors)[k] =
          factor_of(std::max(square - mean * mean, kLeastVariance * square), k);
      inverses_[k] = inverse_of(side.factors[k]);
    }
  }

  void pack_panel(int64_t first, float* block) const {
    const Side side = matrix_.row_side(packed_).from(first);
    load(first, block);
    float inverses[kPanelWidth];
    for (int64_t row = 0; row < kPanelWidth; ++row) {
      const bool exists = first + row < matrix_.rows;
      const float squares = exists ? steps_.balance(block + row * stride_, depth_,
                                                    matrix_.column_side(packed_).centres, inverses_)
                                   : 0;
      writable(side.centres)[row] = exists ? 1 : 0;
      writable(side.factors)[row] = factor_of(squares / static_cast<float>(depth_), first + row);
      inverses[row] = inverse_of(side.factors[row]);
    }
    steps_.rotate_columns(block, stride_, depth_, inverses);
    auto* codes = reinterpret_cast<int8_t*>(block + kPanelWidth * stride_);
    for (int64_t row = 0; row < kPanelWidth; ++row) {
      float* numbers = block + row * stride_;
      const RowScale rounded = steps_.quantize(numbers, depth_, {}, matrix_.tile.weight_offset,
                                               numbers, codes + row * depth_);
      writable(side.scales)[row] = kRotationScale * rounded.scale;
    }
    steps_.interleave(codes, depth_,
                      reinterpret_cast<int8_t*>(packed_ + matrix_.side_bytes()) + first * depth_);
  }

 private:
  static float* writable(const float* in_packed) { return const_cast<float*>(in_packed); }
  float* moments(int64_t first) const { return inverses_ + (1 + 2 * first / kPanelWidth) * depth_; }

  void load(int64_t first, float* block) const {
    const int64_t count = std::min(kPanelWidth, matrix_.rows - first);
    source_.write(first, count, block, stride_);
    for (int64_t row = 0; row < kPanelWidth; ++row)
      std::fill(block + row * stride_ + (row < count ? matrix_.columns : 0),
                block + row * stride_ + depth_, 0.0F);
  }

  const Int8Matrix& matrix_;
  const MatrixRows& source_;
  std::byte* packed_;
  float* inverses_;  // of the columns' factors; each panel's moments follow
  const Int8Steps& steps_ = int8_steps();
  int64_t depth_ = matrix_.padded_columns();
  int64_t stride_ = block_stride(matrix_);
};

}  // namespace

ScratchSize int8_pack_scratch(const Int8Matrix& matrix) {
  return {float_bytes((1 + 2 * matrix.padded_rows() / kPanelWidth) * matrix.padded_columns()),
          kPanelWidth * (float_bytes(block_stride(matrix)) + matrix.padded_columns())};
}

void int8_pack(const Int8Matrix& matrix, const MatrixRows& source, std::byte* packed,
               const Workspace& workspace) {
  const Packer packer(matrix, source, packed, workspace);
  const int64_t panels = matrix.padded_rows() / kPanelWidth;
  workspace.pool.for_each(panels, [&](int64_t panel, int thread) {
    packer.measure_panel(panel * kPanelWidth, workspace.local(thread));
  });
  packer.measure_columns();
  workspace.pool.for_each(panels, [&](int64_t panel, int thread) {
    packer.pack_panel(panel * kPanelWidth, workspace.local(thread));
  });
}

}  // namespace nntrainer::kernels
