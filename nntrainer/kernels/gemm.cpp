#include "kernels/gemm.h"

#include <algorithm>

#include "base/shape.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {

constexpr int kTileRows = 6;
constexpr int kTileVectors = kRegisters == 32 ? 4 : 2;
constexpr int64_t kPanel = kTileVectors * kLanes;
constexpr int64_t kDepthBlock = 256;
constexpr int64_t kColumnBlock = 128;

/// One register tile: `kRows` rows of c by one panel of b.
template <int kRows>
HWY_INLINE void tile(const Gemm& p, const float* panel, int64_t row, int64_t column) {
  const int64_t width = p.n - column;
  float* c = p.c + row * p.c_stride + column;
  Vec sums[kRows][kTileVectors];
  for (int r = 0; r < kRows; ++r) {
    for (int v = 0; v < kTileVectors; ++v) sums[r][v] = splat(0);
  }
  const float* a = p.a.from(row, 0).data;
  for (int64_t i = 0; i < p.k; ++i, a += p.a.column_stride, panel += kPanel) {
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const Vec factor = splat(a[r * p.a.row_stride]);
#pragma GCC unroll 8
      for (int v = 0; v < kTileVectors; ++v) {
        sums[r][v] = hn::MulAdd(factor, load(panel + v * kLanes), sums[r][v]);
      }
    }
  }
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 8
    for (int v = 0; v < kTileVectors; ++v) {
      const int64_t lanes = width - v * kLanes;
      if (lanes <= 0) continue;
      float* to = c + r * p.c_stride + v * kLanes;
      Vec sum = sums[r][v];
      if (p.accumulate) sum += load(to, lanes);
      if (p.bias != nullptr) sum += load(p.bias + column + v * kLanes, lanes);
      store(sum, to, lanes);
    }
  }
}

template <int kRows>
void multiply_rows(const Gemm& p, const float* packed, int64_t row) {
  for (; row + kRows <= p.m; row += kRows) {
    for (int64_t column = 0; column < p.n; column += kPanel) {
      tile<kRows>(p, packed + column * p.k, row, column);
    }
  }
  if constexpr (kRows > 1) multiply_rows<kRows - 1>(p, packed, row);
}

void gemm_packed(const Gemm& product, const float* packed) {
  multiply_rows<kTileRows>(product, packed, 0);
}

int64_t packed_floats(int64_t k, int64_t n) { return k * round_up(n, kPanel); }

void pack(const MatrixView& b, int64_t k, int64_t n, float* packed) {
  for (int64_t column = 0; column < n; column += kPanel) {
    for (int64_t row = 0; row < k; ++row, packed += kPanel) {
      const float* from = b.from(row, column).data;
      for (int64_t j = 0; j < kPanel; ++j)
        packed[j] = column + j < n ? from[j * b.column_stride] : 0;
    }
  }
}

int64_t scratch_floats(int64_t n, int64_t k) {
  return packed_floats(std::min(k, kDepthBlock), std::min(n, kColumnBlock));
}

void gemm_serial(const Gemm& product, float* scratch) {
  for (int64_t column = 0; column < product.n; column += kColumnBlock) {
    for (int64_t depth = 0; depth == 0 || depth < product.k; depth += kDepthBlock) {
      Gemm block = product;
      block.n = std::min(kColumnBlock, product.n - column);
      block.k = std::min(kDepthBlock, product.k - depth);
      block.a = product.a.from(0, depth);
      block.c += column;
      block.accumulate = product.accumulate || depth > 0;
      block.bias = product.bias != nullptr && depth == 0 ? product.bias + column : nullptr;
      HWY_NAMESPACE::pack(product.b.from(depth, column), block.k, block.n, scratch);
      HWY_NAMESPACE::gemm_packed(block, scratch);
    }
  }
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(gemm_packed);
HWY_EXPORT(gemm_serial);
HWY_EXPORT(pack);
HWY_EXPORT(packed_floats);
HWY_EXPORT(scratch_floats);

int64_t gemm_scratch_floats(int64_t /*m*/, int64_t n, int64_t k) {
  return HWY_DYNAMIC_DISPATCH(scratch_floats)(n, k);
}

void gemm(const Gemm& product, float* scratch) {
  HWY_DYNAMIC_DISPATCH(gemm_serial)(product, scratch);
}

void gemm(const Gemm& product, const Workspace& workspace) {
  constexpr int64_t kRows = 384;
  constexpr int64_t kColumns = 128;
  const int64_t across = ceil_div(product.n, kColumns);
  workspace.pool.for_each(ceil_div(product.m, kRows) * across, [&](int64_t task, int thread) {
    const int64_t row = task / across * kRows;
    const int64_t column = task % across * kColumns;
    Gemm block = product;
    block.m = std::min(kRows, product.m - row);
    block.n = std::min(kColumns, product.n - column);
    block.a = product.a.from(row, 0);
    block.b = product.b.from(0, column);
    block.c += row * product.c_stride + column;
    if (block.bias != nullptr) block.bias += column;
    gemm(block, workspace.local(thread));
  });
}

int64_t packed_floats(int64_t k, int64_t n) { return HWY_DYNAMIC_DISPATCH(packed_floats)(k, n); }

void pack(const MatrixView& b, int64_t k, int64_t n, float* packed) {
  HWY_DYNAMIC_DISPATCH(pack)(b, k, n, packed);
}

void gemm_packed(const Gemm& product, const float* packed) {
  HWY_DYNAMIC_DISPATCH(gemm_packed)(product, packed);
}

}  // namespace nntrainer::kernels
#endif
