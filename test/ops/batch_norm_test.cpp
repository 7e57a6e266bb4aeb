#include "ops/batch_norm.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/passes/passes.h"
#include "ops/convolution.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "support/op_case.h"

namespace nntrainer::test {
namespace {

constexpr double kEpsilon = 1e-3;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Moments {
  Array mean, variance;
};

Moments moments(const Array& x) {
  const size_t channels = x.shape[-1];
  const double share = static_cast<double>(channels) / static_cast<double>(x.values.size());
  Moments m{Array(Shape{x.shape[-1]}), Array(Shape{x.shape[-1]})};
  for (size_t i = 0; i < x.values.size(); ++i) m.mean.values[i % channels] += share * x.values[i];
  for (size_t i = 0; i < x.values.size(); ++i) {
    m.variance.values[i % channels] +=
        share * std::pow(x.values[i] - m.mean.values[i % channels], 2);
  }
  return m;
}

Array normalized(Array x, const Moments& m, const Array& weight, const Array& bias) {
  for (size_t i = 0; i < x.values.size(); ++i) {
    const size_t c = i % weight.values.size();
    x.values[i] = weight.values[c] * (x.values[i] - m.mean.values[c]) /
                      std::sqrt(m.variance.values[c] + kEpsilon) +
                  bias.values[c];
  }
  return x;
}

/// What follows a normalisation.
struct Tail {
  bool residual = false;
  double low = -kInfinity;
  double high = kInfinity;
  bool is_swish = false;

  Value operator()(Value y, Value other = {}) const {
    if (residual) y = other + y;
    if (is_swish) return y * sigmoid(y);
    return high < kInfinity ? clamp(y, low, high) : low == 0 ? relu(y) : y;
  }
  Array operator()(Array y, const Array& other) const {
    for (size_t i = 0; i < y.values.size(); ++i) {
      y.values[i] = std::clamp(y.values[i] + (residual ? other.values[i] : 0), low, high);
      if (is_swish) y.values[i] /= 1 + std::exp(-y.values[i]);
    }
    return y;
  }
};

OpCase training_case(const Shape& shape, const Tail& tail = {}) {
  std::vector<Shape> inputs = {shape, {shape[-1]}, {shape[-1]}};
  if (tail.residual) inputs.push_back(shape);
  return {
      cat("training ", shape, " ", int{tail.residual}, " ", tail.low, " ", tail.high), inputs,
      [=](const Values& x) {
        return tail(batch_norm_training(x[0], x[1], x[2], kEpsilon).y, x.back());
      },
      [=](const Arrays& x) { return tail(normalized(x[0], moments(x[0]), x[1], x[2]), x.back()); }};
}

OpCase stored_case(const Shape& shape, const Tail& tail) {
  const Shape vector = {shape[-1]};
  return {cat("stored ", shape),
          {shape, vector, vector, vector, vector, shape},
          [=](const Values& x) {
            return tail(batch_norm(x[0], x[1], x[2] + 1.5, x[3], x[4], kEpsilon), x[5]);
          },
          [=](Arrays x) {
            for (double& variance : x[2].values) variance += 1.5;
            return tail(normalized(x[0], {x[1], x[2]}, x[3], x[4]), x[5]);
          }};
}

TEST(BatchNormOps, MatchTheReferenceAtVectorEdges) {
  for (const int64_t channels : {1, 3, 4, 7, 8, 9, 16, 17, 33}) {
    check_ops({training_case({11, channels}, {false, 0, 0.5})});
  }
  check_ops({training_case({1, 5}), training_case({2, 3, 2, 6}), training_case({70, 515})});
}

TEST(BatchNormOps, MatchTheReferenceWithEachTail) {
  for (const Tail& tail : {Tail{}, {false, 0}, {true}, {true, 0}, {true, 0, 0.5}}) {
    check_ops({training_case({3, 3, 19}, tail), stored_case({3, 3, 19}, tail)});
  }
}

TEST(BatchNormOps, ThePlainCompositionMeetsTheSameReference) {
  OpCase row = training_case({13, 9}, {true, 0});
  row.build = [](const Values& x) {
    const Value centred = x[0] - mean(x[0], {0});
    return relu(x[1] * centred / sqrt(mean(centred * centred, {0}) + kEpsilon) + x[2] + x[3]);
  };
  check_ops({row});
}

/// Depthwise, or else 1 by 1.
Array convolved(const Array& x, const Array& weight, const Window& window) {
  const Shape& s = x.shape;
  const int64_t depth = weight.shape[2];
  const int64_t filters = weight.shape[3];
  Array y(Shape{s[0], window.rows.outputs(s[1]), window.columns.outputs(s[2]), filters});
  double* out = y.values.data();
  for_indices({s[0], y.shape[1], y.shape[2]}, [&](const Index& i) {
    for (int64_t tap = 0; tap < window.taps(); ++tap) {
      const int64_t row = window.rows.source(i[1], tap / window.columns.size);
      const int64_t column = window.columns.source(i[2], tap % window.columns.size);
      if (row < 0 || row >= s[1] || column < 0 || column >= s[2]) continue;
      const double* in = &x.values[((i[0] * s[1] + row) * s[2] + column) * s[3]];
      const double* w = &weight.values[tap * depth * filters];
      for (int64_t k = 0; k < depth * filters; ++k) {
        out[k % filters] += w[k] * in[depth == 1 ? k : k / filters];
      }
    }
    out += filters;
  });
  return y;
}

/// A convolution between two normalisations. `filters` is 0 for a depthwise one.
OpCase sandwich_case(const Shape& shape, const Window& window, int64_t filters = 0,
                     const Tail& tail = {false, 0, 0.75}) {
  const int64_t in = shape[3];
  const int64_t out = filters == 0 ? in : filters;
  const Shape weight = {window.rows.size, window.columns.size, filters == 0 ? 1 : in, out};
  return {cat("sandwich ", shape, " ", weight, " ", window_attributes(window)),
          {shape, {in}, {in}, weight, {out}, {out}},
          [=](const Values& v) {
            const Value x = tail(batch_norm_training(v[0], v[1], v[2], kEpsilon).y, v[0]);
            const Value y = convolution(x, v[3], {}, window, filters == 0 ? in : 1);
            return tail(batch_norm_training(y, v[4], v[5], kEpsilon).y, y);
          },
          [=](const Arrays& v) {
            const Array x = tail(normalized(v[0], moments(v[0]), v[1], v[2]), v[0]);
            const Array y = convolved(x, v[3], window);
            return tail(normalized(y, moments(y), v[4], v[5]), y);
          }};
}

Window square(int64_t size, int64_t stride) {
  const WindowAxis axis{size, stride, 1, size / 2, size / 2};
  return {axis, axis};
}

TEST(BatchNormOps, MatchTheReferenceWhenStreamedThroughAConvolution) {
  check_ops({sandwich_case({2, 5, 6, 9}, square(3, 1)), sandwich_case({3, 7, 5, 17}, square(3, 2)),
             sandwich_case({1, 6, 7, 4}, square(5, 2), 0, {}),
             sandwich_case({2, 4, 4, 3}, square(3, 1), 0, {true, 0}),
             sandwich_case({3, 21, 20, 6}, square(3, 1)), sandwich_case({3, 19, 19, 3}, {}, 9),
             sandwich_case({3, 19, 19, 5}, {}, 2, {true, 0})});
}

TEST(BatchNormOps, MatchTheReferenceWithASwishThatIsPartOfThem) {
  const Tail swish{.is_swish = true};
  // Where swish is nearly straight, the second normalisation cancels the first one's bias.
  OpCase pointwise = sandwich_case({3, 19, 19, 3}, {}, 9, swish);
  pointwise.low = -4;
  pointwise.high = 4;
  check_ops({training_case({11, 19}, swish),
             training_case({5, 3}, {.residual = true, .is_swish = true}),
             stored_case({3, 3, 19}, swish), sandwich_case({2, 5, 6, 9}, square(3, 1), 0, swish),
             pointwise});
  Graph graph;
  const Value vector = input(graph, "vector", {DType::kF32, {3}});
  const Value y = swish(
      batch_norm_training(input(graph, "x", {DType::kF32, {5, 3}}), vector, vector, kEpsilon).y);
  EXPECT_EQ(fuse_forward(Values{y})[0].node().op->name(), "batch_norm");
}

TEST(BatchNormOps, MatchTheReferenceWhenFoldedIntoAConvolution) {
  for (const int64_t depth : {1, 9}) {
    const Window window = square(depth == 1 ? 3 : 1, 1);
    const Tail tail = {true, 0};
    const Shape shape = {2, 3, 5, 9};
    check_ops({{cat("folded ", depth),
                {shape, {window.rows.size, window.rows.size, depth, 9}, {9}, {9}, {9}, {9}, {9}},
                [=](const Values& v) {
                  const Value y = convolution(v[0], v[1], v[2], window, 9 / depth);
                  return tail(batch_norm(y, v[3], v[4] + 1.5, v[5], v[6], kEpsilon), v[0]);
                },
                [=](Arrays v) {
                  Array y = convolved(v[0], v[1], window);
                  for (size_t i = 0; i < y.values.size(); ++i) y.values[i] += v[2].values[i % 9];
                  for (double& variance : v[4].values) variance += 1.5;
                  return tail(normalized(y, {v[3], v[4]}, v[5], v[6]), v[0]);
                }}});
  }
}

/// y, the mean and the variance, with a ReLU6 behind.
std::vector<Tensor> normalize_batch(const Tensor& x) {
  Graph graph;
  const Value leaf = input(graph, "x", {DType::kF32, to_dims(x.shape())});
  const Value ones = constant(graph, random_tensor({x.shape()[-1]}, 0, 1, 1));
  const NormalizedBatch batch = batch_norm_training(leaf, ones, ones, kEpsilon);
  const Values roots = {clamp(batch.y, 0, 6), batch.mean, batch.variance};
  return run_program({{leaf}, fuse_forward(roots)}, {x});
}

TEST(BatchNormOps, ALargeMeanCostsTheVarianceNoDigits) {
  const Tensor x = random_tensor({9001, 5}, 1, 99999, 100001);
  const Moments expected = moments(Array(x));
  for_each_target([&] {
    const std::vector<Tensor> found = normalize_batch(x);
    expect_close(found[1], expected.mean, 1e-7);
    expect_close(found[2], expected.variance, 2e-5);
  });
}

TEST(BatchNormOps, NanReachesItsWholeChannelAndNoOther) {
  const Tensor x = random_tensor({20, 3}, 1);
  x.data()[3 * 15 + 1] = std::numeric_limits<float>::quiet_NaN();
  for_each_target([&] {
    for (const Tensor& result : normalize_batch(x)) {
      for (int64_t i = 0; i < result.count(); ++i)
        EXPECT_EQ(std::isnan(result.data()[i]), i % 3 == 1);
    }
  });
}

}  // namespace
}  // namespace nntrainer::test
