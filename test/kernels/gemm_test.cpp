#include "kernels/matrix/gemm.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>

#include "base/random.h"
#include "kernels/matrix/gemm_prepacked.h"
#include "support/reference.h"

namespace nntrainer::test {
namespace {

using kernels::Gemm;
using kernels::MatrixView;

double at(const MatrixView& view, int64_t row, int64_t column) {
  return *view.from(row, column).data;
}

Array reference(const Gemm& p, const Tensor& before) {
  Array c(before);
  for (int64_t row = 0; row < p.m; ++row) {
    for (int64_t column = 0; column < p.n; ++column) {
      const int64_t cell = row * p.c_stride + column;
      double total = (p.accumulate ? c.values[cell] : 0) +
                     (p.bias != nullptr ? p.bias[column] : 0) +
                     (p.addend != nullptr ? p.addend[cell] : 0);
      for (int64_t i = 0; i < p.k; ++i) total += at(p.a, row, i) * at(p.b, i, column);
      c.values[cell] = std::clamp<double>(total, p.low, p.high);
    }
  }
  return c;
}

/// `options` picks the layouts and the epilogue. c has a spare column that must stay as it is.
void check_product(int64_t m, int64_t n, int64_t k, uint64_t options) {
  SCOPED_TRACE(cat(m, "x", n, "x", k, " options ", options % 64));
  const auto option = [&](int bit) { return (options >> bit & 1) != 0; };
  const Tensor a = random_tensor({m, k}, 1);
  const Tensor b = random_tensor({k, n}, 2);
  const Tensor bias = random_tensor({n}, 3);
  const Tensor addend = random_tensor({m, n + 1}, 4);
  const Tensor before = random_tensor({m, n + 1}, 5);
  Gemm product{m,
               n,
               k,
               option(0) ? MatrixView{a.data(), 1, m} : MatrixView{a.data(), k, 1},
               option(1) ? MatrixView{b.data(), 1, k} : MatrixView{b.data(), n, 1},
               nullptr,
               n + 1,
               option(2),
               option(3) ? bias.data() : nullptr,
               option(4) ? addend.data() : nullptr};
  if (option(5)) product.low = 0;
  const Array expected = reference(product, before);
  for_each_target([&] {
    const int64_t floats = round_up(kernels::gemm_scratch_floats(m, n, k), 16);
    const Tensor scratch = Tensor::uninitialized({3, floats});
    const Tensor serial = before.clone();
    product.c = serial.data();
    kernels::gemm(product, scratch.data());
    expect_close(serial, expected,
                 2 * static_cast<double>(k + 3) * std::numeric_limits<float>::epsilon());
    ThreadPool pool(3);
    const Tensor threaded = before.clone();
    product.c = threaded.data();
    kernels::gemm(product, {pool, nullptr, scratch.raw(), kernels::float_bytes(floats)});
    EXPECT_TRUE(same_bits(serial, threaded));
    if (product.accumulate || product.finishes() || k == 0) return;
    const Tensor packed = Tensor::uninitialized({kernels::packed_floats(k, n)});
    kernels::pack(product.b, k, n, packed.data());
    const Tensor prepacked = before.clone();
    product.c = prepacked.data();
    kernels::gemm_prepacked(product, packed.data(), pool);
    EXPECT_TRUE(same_bits(serial, prepacked));
  });
}

TEST(Gemm, IsRightAtTileEdges) {
  const Random random(1);
  uint64_t draw = 0;
  for (const int64_t m : {1, 2, 3, 4, 5, 6, 7, 8, 13}) {
    for (const int64_t n : {1, 3, 4, 7, 8, 9, 15, 16, 17, 31, 33, 48, 63, 64, 65}) {
      check_product(m, n, 1 + static_cast<int64_t>(random.below(draw, 9)), random.bits(draw + 1));
      draw += 2;
    }
  }
}

TEST(Gemm, IsRightAtBlockEdges) {
  for (uint64_t layout = 0; layout < 4; ++layout) {
    check_product(2, 259, 35, layout + 60);
    check_product(131, 67, 33, layout + 12);
    check_product(49, 257, 24, layout + 48);
    check_product(9, 20, 513, layout + 60);
    check_product(3, 5, 0, layout + 8);
  }
}

TEST(Gemm, IsRightInEachFormOfBlocking) {
  constexpr uint64_t kTransposedA = 1;
  constexpr uint64_t kTransposedB = 2;
  constexpr uint64_t kBias = 8;
  constexpr uint64_t kWholeEpilogue = 60;
  // Few rows by a large b, which the first strip packs or, with a transposed, is only prefetched.
  check_product(7, 531, 173, kWholeEpilogue);
  check_product(8, 531, 173, kTransposedA + kWholeEpilogue);
  check_product(128, 515, 175, kBias);
  // Swapped: 57 rows fill the panels of every instruction set.
  check_product(57, 513, 177, kTransposedB + kBias);
  check_product(9, 257, 515, kTransposedA + kTransposedB);
  // A narrow b goes in deeper blocks.
  check_product(65, 128, 1024, kTransposedB + kWholeEpilogue);
  // Rows of a that collide in the cache are copied, and a transposed a is gathered.
  check_product(65, 129, 512, kBias);
  check_product(131, 133, 180, kTransposedA + kWholeEpilogue);
}

}  // namespace
}  // namespace nntrainer::test
