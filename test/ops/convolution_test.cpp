#include "ops/convolution.h"

#include <gtest/gtest.h>

#include "support/op_case.h"

namespace nntrainer::test {
namespace {

struct Problem {
  Shape x;  // N:H:W:C
  int64_t filters;
  Window window;
  int64_t groups = 1;

  Shape weight() const { return {window.rows.size, window.columns.size, x[3] / groups, filters}; }
  Shape y() const {
    const auto extent = [](int64_t cells, const WindowAxis& a) {
      return (cells + a.before + a.after - (a.size - 1) * a.dilation - 1) / a.stride + 1;
    };
    return {x[0], extent(x[1], window.rows), extent(x[2], window.columns), filters};
  }
  std::string name() const { return cat(x, " to ", y(), " by ", window_attributes(window)); }
};

Window square(int64_t size, int64_t stride = 1, int64_t padding = 0, int64_t dilation = 1) {
  const WindowAxis axis{size, stride, dilation, padding, padding};
  return {axis, axis};
}

/// Adds the convolution of `x` to `y`, or for `adjoint` the transposed convolution of `y` to `x`.
void accumulate(const Problem& p, double* x, const double* weight, double* y, bool adjoint) {
  const Shape out = p.y();
  const WindowAxis& rows = p.window.rows;
  const WindowAxis& columns = p.window.columns;
  const int64_t channels = p.x[3] / p.groups;
  const int64_t filters = p.filters / p.groups;
  for_indices({out[0], out[1], out[2], rows.size, columns.size}, [&](const Index& i) {
    const int64_t row = i[1] * rows.stride + i[3] * rows.dilation - rows.before;
    const int64_t column = i[2] * columns.stride + i[4] * columns.dilation - columns.before;
    if (row < 0 || row >= p.x[1] || column < 0 || column >= p.x[2]) return;
    double* from = x + ((i[0] * p.x[1] + row) * p.x[2] + column) * p.x[3];
    double* to = y + ((i[0] * out[1] + i[1]) * out[2] + i[2]) * p.filters;
    const double* tap = weight + (i[3] * columns.size + i[4]) * channels * p.filters;
    for (int64_t c = 0; c < channels * p.groups; ++c) {
      const double* w = tap + c % channels * p.filters;
      for (int64_t f = c / channels * filters, end = f + filters; f < end; ++f) {
        if (adjoint) {
          from[c] += w[f] * to[f];
        } else {
          to[f] += w[f] * from[c];
        }
      }
    }
  });
}

Array repeated(const Array& bias, const Shape& shape) {
  Array result(shape);
  for (size_t i = 0; i < result.values.size(); ++i) {
    result.values[i] = bias.values[i % bias.values.size()];
  }
  return result;
}

OpCase forward_case(const Problem& p) {
  return {p.name(),
          {p.x, p.weight(), {p.filters}},
          [=](const Values& v) { return convolution(v[0], v[1], v[2], p.window, p.groups); },
          [=](Arrays a) {
            Array y = repeated(a[2], p.y());
            accumulate(p, a[0].values.data(), a[1].values.data(), y.values.data(), false);
            return y;
          }};
}

OpCase transposed_case(const Problem& p, std::array<int64_t, 2> extra = {}) {
  return {cat("transposed ", p.name()),
          {p.y(), p.weight(), {p.x[3]}},
          [=](const Values& v) {
            return transposed_convolution(v[0], v[1], v[2], p.window, p.groups, extra);
          },
          [=](Arrays a) {
            Array x = repeated(a[2], p.x);
            accumulate(p, x.values.data(), a[1].values.data(), a[0].values.data(), true);
            return x;
          }};
}

TEST(ConvolutionOps, DirectMatchesTheReference) {
  check_ops({forward_case({{2, 7, 6, 3}, 5, square(3, 2, 1)}),
             forward_case({{1, 8, 9, 4}, 6, {{2, 3, 2, 0, 2}, {3, 1, 2, 3, 1}}, 2})});
}

TEST(ConvolutionOps, WinogradMatchesTheReference) {
  check_ops({forward_case({{2, 8, 7, 19}, 21, square(3, 1, 1)}),
             forward_case({{1, 9, 10, 67}, 17, square(3)}),
             forward_case({{17, 16, 15, 9}, 8, square(3, 1, 1)})});
}

TEST(ConvolutionOps, TransposedMatchesTheReference) {
  check_ops({transposed_case({{2, 7, 8, 3}, 5, square(3, 2, 1)}, {0, 1})});
}

OpCase depthwise_case(const Shape& x, const Window& window) {
  return forward_case({x, x[3], window, x[3]});
}

TEST(ConvolutionOps, DepthwiseMatchesTheReference) {
  for (const int64_t channels : {2, 4, 7, 8, 9, 16, 17}) {
    check_ops({depthwise_case({2, 3, 5, channels}, square(3, 1, 1))});
  }
  check_ops({depthwise_case({2, 8, 9, 5}, square(3, 2, 1)),
             depthwise_case({1, 6, 8, 9}, square(5, 1, 2)),
             depthwise_case({2, 9, 11, 3}, square(5, 2, 2)),
             depthwise_case({1, 8, 7, 3}, square(7, 1, 3)),
             depthwise_case({2, 9, 9, 3}, square(3, 1, 4, 4)),
             depthwise_case({2, 13, 14, 3}, {{3, 4, 2, 5, 0}, {4, 2, 3, 1, 2}}),
             depthwise_case({1, 7, 2, 3}, square(1, 3)),
             depthwise_case({2, 1, 30, 6}, {{}, {9, 1, 1, 8}}),
             depthwise_case({3, 11, 40, 17}, square(3, 1, 1)),
             transposed_case({{2, 8, 8, 5}, 5, square(4, 2, 1), 5})});
}

}  // namespace
}  // namespace nntrainer::test
