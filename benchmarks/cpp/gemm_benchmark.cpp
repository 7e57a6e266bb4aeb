// Prints GFLOP/s on one thread: the processor's peak, then our GEMM and OpenBLAS's, interleaved,
// on a large square and on the shapes of the workloads. Each figure is the best of its rounds.
#include <cblas.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

#include "kernels/matrix/gemm.h"
#include "tensor/tensor.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "gemm_benchmark.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {

/// Multiply-adds on registers alone. Returns their FLOPs.
double spin(float* sink) {
  constexpr int kChains = kRegisters - 4;
  constexpr int kRounds = 500000;
  const Vec factor = splat(*sink);
  Vec sums[kChains];
#pragma GCC unroll 32
  for (int chain = 0; chain < kChains; ++chain) sums[chain] = splat(static_cast<float>(chain));
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 32
    for (Vec& sum : sums) sum = hn::MulAdd(factor, factor, sum);
  }
  Vec total = splat(0);
#pragma GCC unroll 32
  for (const Vec& sum : sums) total += sum;
  *sink = 1 / sum_lanes(total);
  return 2.0 * kRounds * kChains * kLanes;
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {
namespace {

HWY_EXPORT(spin);

struct Case {
  const char* name;
  int m, n, k;
  bool transpose_a, transpose_b;
};

constexpr auto kCases = std::to_array<Case>({
    {"square", 1024, 1024, 1024, false, false},
    {"mlp forward", 32, 1024, 1024, false, false},
    {"mlp input gradient", 32, 1024, 1024, false, true},
    {"mlp weight gradient", 1024, 1024, 32, true, false},
    {"mlp at batch 1", 1, 1024, 1024, false, false},
    {"lenet forward", 32, 120, 400, false, false},
    {"transformer forward", 1024, 1024, 256, false, false},
    {"transformer input gradient", 1024, 256, 1024, false, true},
    {"transformer weight gradient", 256, 1024, 1024, true, false},
    {"lstm input", 4096, 512, 128, false, false},
    {"lstm weight gradient", 128, 512, 4096, true, false},
    {"mobilenet expand", 65536, 96, 16, false, false},
    {"mobilenet project", 16384, 24, 144, false, false},
    {"mobilenet early weight gradient", 16, 96, 65536, true, false},
    {"mobilenet project weight gradient", 144, 24, 16384, true, false},
    {"mobilenet late", 256, 960, 160, false, false},
});

template <typename Action>
double seconds(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Tensor filled(int64_t count) {
  Tensor tensor = Tensor::uninitialized({count});
  std::fill_n(tensor.data(), count, 0.5F);
  return tensor;
}

void compare(const Case& c) {
  const Tensor a = filled(c.m * c.k);
  const Tensor b = filled(c.k * c.n);
  const Tensor out = filled(c.m * c.n);
  const Tensor scratch = filled(gemm_scratch_floats(c.m, c.n, c.k));
  const Gemm product{c.m,
                     c.n,
                     c.k,
                     c.transpose_a ? MatrixView{a.data(), 1, c.m} : MatrixView{a.data(), c.k, 1},
                     c.transpose_b ? MatrixView{b.data(), 1, c.k} : MatrixView{b.data(), c.n, 1},
                     out.data(),
                     c.n};
  const double gigaflops = 2e-9 * c.m * c.n * c.k;
  double ours = 0;
  double blas = 0;
  for (int round = 0; round < std::clamp(static_cast<int>(3 / gigaflops), 5, 50); ++round) {
    ours = std::max(ours, gigaflops / seconds([&] { gemm(product, scratch.data()); }));
    blas = std::max(blas, gigaflops / seconds([&] {
                            cblas_sgemm(CblasRowMajor, c.transpose_a ? CblasTrans : CblasNoTrans,
                                        c.transpose_b ? CblasTrans : CblasNoTrans, c.m, c.n, c.k, 1,
                                        a.data(), c.transpose_a ? c.m : c.k, b.data(),
                                        c.transpose_b ? c.k : c.n, 0, out.data(), c.n);
                          }));
  }
  std::printf("%-34s %5d %5d %5d %7.1f %8.1f %6.2f\n", c.name, c.m, c.n, c.k, ours, blas,
              ours / blas);
}

void run() {
  openblas_set_num_threads(1);
  double peak = 0;
  float sink = 0.5F;
  for (int round = 0; round < 20; ++round) {
    double flops = 0;
    const double elapsed = seconds([&] { flops = HWY_DYNAMIC_DISPATCH(spin)(&sink); });
    peak = std::max(peak, 1e-9 * flops / elapsed);
  }
  std::printf("peak %.1f GFLOP/s; OpenBLAS kernel %s\n", peak, openblas_get_corename());
  std::printf("%-34s %5s %5s %5s %7s %8s %6s\n", "shape", "m", "n", "k", "ours", "OpenBLAS",
              "ratio");
  for (const Case& c : kCases) compare(c);
}

}  // namespace
}  // namespace nntrainer::kernels

int main() { nntrainer::kernels::run(); }
#endif
