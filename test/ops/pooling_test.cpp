#include "ops/pooling.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/passes/passes.h"
#include "graph/differentiate.h"
#include "ops/elementwise.h"
#include "support/op_case.h"

namespace nntrainer::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// PyTorch's documented output size.
int64_t pooled_extent(int64_t extent, const WindowAxis& a, bool ceil_mode) {
  const double steps =
      static_cast<double>(extent + a.before + a.after - a.dilation * (a.size - 1) - 1) /
      static_cast<double>(a.stride);
  const auto last = static_cast<int64_t>(ceil_mode ? std::ceil(steps) : steps);
  return ceil_mode && last * a.stride >= extent + a.before ? last : last + 1;
}

Array pooled(const Array& x, bool max, const Window& window, const PoolingOptions& options = {}) {
  const Shape& s = x.shape;
  const WindowAxis& down = window.rows;
  const WindowAxis& across = window.columns;
  const Shape shape = {s[0], pooled_extent(s[1], down, options.ceil_mode),
                       pooled_extent(s[2], across, options.ceil_mode), s[3]};
  return generate(shape, [&](const Index& i) {
    double best = -kInfinity;
    double total = 0;
    int count = 0;
    for (int64_t tap = 0; tap < window.taps(); ++tap) {
      const int64_t row = i[1] * down.stride + tap / across.size * down.dilation - down.before;
      const int64_t column =
          i[2] * across.stride + tap % across.size * across.dilation - across.before;
      if (row >= 0 && row < s[1] && column >= 0 && column < s[2]) {
        const double value = x.values[((i[0] * s[1] + row) * s[2] + column) * s[3] + i[3]];
        best = std::max(best, value);
        total += value;
        ++count;
      } else if (options.count_padding && row < s[1] + down.after && column < s[2] + across.after) {
        ++count;
      }
    }
    return max ? best : total / count;
  });
}

void check_both(const Shape& shape, const Window& window, const PoolingOptions& options = {}) {
  for (const bool max : {true, false}) {
    check_ops(
        {{cat(max ? "max " : "average ", shape, " ", window_attributes(window)),
          {shape},
          [=](const Values& x) { return (max ? max_pool : average_pool)(x[0], window, options); },
          [=](const Arrays& x) { return pooled(x[0], max, window, options); }}});
  }
}

TEST(PoolingOps, MatchTheReferenceAtVectorEdges) {
  for (const int64_t channels : {1, 3, 4, 6, 8, 9, 16, 17}) {
    check_both({2, 5, 4, channels}, {{2, 2}, {2, 2}});
  }
  check_both({5, 18, 19, 6}, {{2, 2}, {2, 2}});
}

TEST(PoolingOps, MatchTheReferenceForAnyWindow) {
  check_both({2, 7, 6, 5}, {{3, 2, 1, 1, 1}, {3, 2, 1, 1, 1}});
  check_both({1, 5, 6, 9}, {{2, 1, 1, 0, 1}, {4, 1, 1, 1, 2}});
  check_both({2, 9, 8, 3}, {{2, 3, 2, 1, 0}, {1, 3}});
  check_both({1, 18, 17, 3}, {{16, 2}, {17, 1}});
  check_both({2, 6, 7, 3}, {{3, 2, 1, 1, 1}, {2, 2, 1, 1, 1}}, {.ceil_mode = true});
  check_both({2, 6, 7, 3}, {{3, 2, 1, 1, 1}, {2, 2, 1, 1, 1}}, {true, true});
  check_both({1, 4, 5, 2}, {{3, 1, 1, 1, 1}, {3, 2, 1, 2, 0}}, {.count_padding = true});
}

TEST(PoolingOps, GlobalAndClampedFormsMatchTheReference) {
  const Shape shape = {3, 4, 5, 11};
  const Window whole = {{4}, {5}};
  const Window pairs = {{2, 2}, {2, 1}};
  const auto clamped = [=](double high) {
    return [=](const Arrays& x) {
      Array y = pooled(x[0], true, pairs);
      for (double& value : y.values) value = std::clamp(value, 0.0, high);
      return y;
    };
  };
  check_ops({{"global max",
              {shape},
              [](const Values& x) { return global_max_pool(x[0]); },
              [=](const Arrays& x) { return pooled(x[0], true, whole); }},
             {"global average",
              {shape},
              [](const Values& x) { return global_average_pool(x[0]); },
              [=](const Arrays& x) { return pooled(x[0], false, whole); }},
             {"relu first",
              {shape},
              [=](const Values& x) { return max_pool(relu(x[0]), pairs); },
              clamped(kInfinity)},
             {"clamp last",
              {shape},
              [=](const Values& x) { return clamp(max_pool(x[0], pairs), 0, 0.5); },
              clamped(0.5)}});
}

/// The result on one 2 by 2 image, then the gradient of its cells.
std::vector<double> pool_square(Value (*pool)(Value), const std::vector<float>& cells) {
  Graph graph;
  const Value x = input(graph, "x", {DType::kF32, {1, 2, 2, 1}});
  const Value y = fuse_forward(Values{pool(x)}).front();
  const Value seed = input(graph, "seed", y.type());
  const Tensor image = Tensor::zeros({1, 2, 2, 1});
  std::copy(cells.begin(), cells.end(), image.data());
  const auto found = run_program({{x, seed}, {y, differentiate(y, seed, Values{x}, add)[0]}},
                                 {image, random_tensor({1, 1, 1, 1}, 1, 1, 1)});
  std::vector<double> values = Array(found[1]).values;
  values.insert(values.begin(), *found[0].data());
  return values;
}

Value max_of_square(Value x) { return max_pool(x, {{2}, {2}}); }
Value max_of_relu(Value x) { return max_of_square(relu(x)); }

TEST(PoolingOps, TiesGoToTheFirstOrAreSharedIfGlobal) {
  using Numbers = std::vector<double>;
  for_each_target([] {
    EXPECT_EQ(pool_square(max_of_square, {1, 3, 3, 2}), (Numbers{3, 0, 1, 0, 0}));
    EXPECT_EQ(pool_square(global_max_pool, {1, 3, 3, 2}), (Numbers{3, 0, 0.5, 0.5, 0}));
    EXPECT_EQ(pool_square(max_of_relu, {-1, 0, -3, -2}), (Numbers{0, 0, 0, 0, 0}));
  });
}

TEST(PoolingOps, NanWinsFromAnyCell) {
  for_each_target([] {
    for (size_t cell = 0; cell < 4; ++cell) {
      std::vector<float> cells = {1, 2, 3, 4};
      cells[cell] = std::numeric_limits<float>::quiet_NaN();
      for (const auto pool : {max_of_square, max_of_relu, global_max_pool}) {
        EXPECT_TRUE(std::isnan(pool_square(pool, cells)[0]));
      }
    }
  });
}

}  // namespace
}  // namespace nntrainer::test
