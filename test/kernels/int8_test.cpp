#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "base/random.h"
#include "kernels/int8/product.h"
#include "support/reference.h"

namespace nntrainer::test {
namespace {

using kernels::Tile;

class DenseRows final : public kernels::MatrixRows {
 public:
  explicit DenseRows(const Tensor& w) : w_(w) {}
  void write(int64_t first, int64_t count, float* to, int64_t stride) const override {
    const int64_t columns = w_.shape()[1];
    for (int64_t row = 0; row < count; ++row)
      std::copy_n(w_.data() + (first + row) * columns, columns, to + row * stride);
  }

 private:
  const Tensor& w_;
};

struct Case {
  Tensor w, x;
  bool reversed;
  Tensor bias{}, down{}, up{};

  int64_t n() const { return w.shape()[reversed ? 1 : 0]; }

  Tensor run(int threads, const Tile& tile = kernels::best_tile(kernels::Factors::kInt8)) const {
    ThreadPool pool(threads);
    const auto with_scratch = [&](const kernels::ScratchSize& size, const auto& body) {
      const int64_t shared = round_up(size.shared, 64);
      const int64_t stride = round_up(size.per_thread, 64);
      Tensor scratch = Tensor::uninitialized({shared + threads * stride}, DType::kU8);
      std::fill_n(scratch.raw(), scratch.bytes(), std::byte{0xff});
      body(kernels::Workspace{pool, scratch.raw(), scratch.raw() + shared, stride});
    };
    const kernels::Int8Matrix matrix{w.shape()[0], w.shape()[1], tile};
    const Tensor packed = Tensor::uninitialized({matrix.bytes()}, DType::kU8);
    with_scratch(kernels::int8_pack_scratch(matrix), [&](const kernels::Workspace& workspace) {
      kernels::int8_pack(matrix, DenseRows(w), packed.raw(), workspace);
    });
    const int64_t m = x.shape()[0];
    const kernels::Int8Product product{matrix, reversed, m, down.empty() ? 0 : down.shape()[0],
                                       0.5F};
    const Tensor y = Tensor::uninitialized({m, n()});
    const Tensor low = Tensor::uninitialized({m, product.rank + 1});
    const auto or_null = [](const Tensor& t) { return t.empty() ? nullptr : t.data(); };
    with_scratch(kernels::int8_product_scratch(product), [&](const kernels::Workspace& workspace) {
      kernels::int8_product(
          product,
          {x.data(), packed.raw(), y.data(), or_null(bias), or_null(down), or_null(up), low.data()},
          workspace);
    });
    return y;
  }

  /// The relative L2 error against double precision.
  double error_of(const Tensor& y) const {
    const int64_t k = x.shape()[1];
    const int64_t width = n();
    const float* weights = w.data();
    double wrong = 0;
    double whole = 0;
    for (int64_t row = 0; row < x.shape()[0]; ++row) {
      const float* own = x.data() + row * k;
      std::vector<double> exact(width);
      for (int64_t r = 0; !down.empty() && r < down.shape()[0]; ++r) {
        const double low = 0.5 * std::inner_product(own, own + k, down.data() + r * k, 0.0);
        for (int64_t j = 0; j < width; ++j) exact[j] += low * up.data()[r * width + j];
      }
      for (int64_t j = 0; j < width; ++j) {
        if (!bias.empty()) exact[j] += bias.data()[j];
        for (int64_t i = 0; i < k; ++i)
          exact[j] += double{own[i]} * weights[reversed ? i * width + j : j * k + i];
        wrong += std::pow(y.data()[row * width + j] - exact[j], 2);
        whole += exact[j] * exact[j];
      }
    }
    return std::sqrt(wrong / whole);
  }
};

// Rounding to steps of peak / 127 adds noise of peak / 127 / root 12. Rotated rows peak within five
// deviations, and both operands are rounded.
const double kNoise = std::sqrt(2.0) * 5 / 127 / std::sqrt(12.0);

Case random_case(uint64_t seed) {
  const Random random(seed);
  const auto between = [&](int k, int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random.below(k, most - least + 1));
  };
  const int64_t n = between(0, 16, 140);
  const int64_t k = seed % 5 == 0 ? 256 : between(1, 16, 210);
  const bool reversed = seed % 2 == 0;
  Case c{random_tensor(reversed ? Shape{k, n} : Shape{n, k}, seed),
         random_tensor({between(2, 1, 15), k}, seed + 100), reversed};
  if (seed % 3 != 0) c.bias = random_tensor({n}, seed + 200);
  if (seed % 4 < 2) {
    c.down = random_tensor({between(3, 1, 9), k}, seed + 300);
    c.up = random_tensor({c.down.shape()[0], n}, seed + 400);
  }
  return c;
}

TEST(Int8Ops, ProductsAreWithinTheRoundingNoise) {
  for_each_target([] {
    for (uint64_t seed = 0; seed < 12; ++seed) {
      const Case c = random_case(seed);
      EXPECT_LT(c.error_of(c.run(1)), kNoise) << seed;
    }
  });
}

TEST(Int8Ops, NoBitDependsOnTheTileTheThreadsOrTheOtherRows) {
  for (const uint64_t seed : {0, 1}) {
    Case c = random_case(seed);
    c.x = random_tensor({110, c.x.shape()[1]}, seed);
    const Tensor y = c.run(1);
    for (const Tile& tile : kernels::tiles_for(kernels::Factors::kInt8))
      EXPECT_TRUE(same_bits(c.run(3, tile), y)) << tile.name;
    c.x = c.x.slice(0, 57, 1);
    EXPECT_TRUE(same_bits(c.run(2), y.slice(0, 57, 1)));
  }
}

TEST(Int8Ops, UnevenColumnsAndALargeMeanCostNoBits) {
  // x is large where the weights are small.
  Case uneven{random_tensor({128, 128}, 1), random_tensor({4, 128}, 2), false};
  const Tensor sizes = random_tensor({128}, 3, -6, 6);
  for (int64_t k = 0; k < 128; ++k) sizes.data()[k] = std::exp(sizes.data()[k]);
  uneven.w.multiply_i(sizes);
  uneven.x.divide_i(sizes);
  EXPECT_LT(uneven.error_of(uneven.run(1)), kNoise);

  // x sums to 0, as the gradient of a softmax does, so the mean has no part in the result.
  Case shifted{random_tensor({128, 128}, 4).add(30), random_tensor({1, 128}, 5), true};
  shifted.x.subtract_i(std::accumulate(shifted.x.data(), shifted.x.data() + 128, 0.0F) / 128);
  EXPECT_LT(shifted.error_of(shifted.run(1)), kNoise);
}

TEST(Int8Ops, ZerosStayAndWhatIsNotFiniteSpreads) {
  for_each_target([] {
    Case c{random_tensor({70, 70}, 1), random_tensor({4, 70}, 2), false};
    c.x.slice(0, 0, 1).assign(Tensor::zeros({1, 70}));
    c.x.data()[70 + 69] = NAN;
    c.x.data()[140] = -INFINITY;
    const Tensor y = c.run(1);
    for (int64_t j = 0; j < 70; ++j) {
      EXPECT_EQ(y.data()[j], 0);
      EXPECT_FALSE(std::isfinite(y.data()[70 + j]) || std::isfinite(y.data()[140 + j]));
      EXPECT_TRUE(std::isfinite(y.data()[210 + j]));
    }
    c.w.data()[5] = NAN;
    EXPECT_TRUE(std::isnan(c.run(1).data()[210]));
    c.w = Tensor::zeros({70, 70});
    EXPECT_EQ(c.run(1).data()[210], 0);
  });
}

}  // namespace
}  // namespace nntrainer::test
