#include "ops/convolution.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "compiler/passes/passes.h"
#include "graph/leaf.h"
#include "kernels/convolution/direct/convolution_direct.h"
#include "kernels/convolution/direct/convolution_interleaved.h"
#include "kernels/convolution/winograd/winograd.h"
#include "ops/elementwise.h"
#include "ops/image/convolution_op.h"
#include "support/op_case.h"

namespace nntrainer::test {
namespace {

using Pass = kernels::ConvolutionPass;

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
  kernels::ConvolutionShape shape() const { return {windowed_images(x, window), filters, groups}; }
  std::string name() const { return cat(x, " to ", y(), " by ", window_attributes(window)); }
};

Window square(int64_t size, int64_t stride = 1, int64_t padding = 0, int64_t dilation = 1) {
  const WindowAxis axis{size, stride, dilation, padding, padding};
  return {axis, axis};
}

/// Adds every product of the convolution to the one of the three tensors that `pass` computes.
void accumulate(const Problem& p, Pass pass, Array& x, Array& weight, Array& y) {
  const Shape out = p.y();
  const WindowAxis& rows = p.window.rows;
  const WindowAxis& columns = p.window.columns;
  const int64_t channels = p.x[3] / p.groups;
  const int64_t filters = p.filters / p.groups;
  for_indices({out[0], out[1], out[2], rows.size, columns.size}, [&](const Index& i) {
    const int64_t row = i[1] * rows.stride + i[3] * rows.dilation - rows.before;
    const int64_t column = i[2] * columns.stride + i[4] * columns.dilation - columns.before;
    if (row < 0 || row >= p.x[1] || column < 0 || column >= p.x[2]) return;
    double* from = &x.values[((i[0] * p.x[1] + row) * p.x[2] + column) * p.x[3]];
    double* to = &y.values[((i[0] * out[1] + i[1]) * out[2] + i[2]) * p.filters];
    double* tap = &weight.values[(i[3] * columns.size + i[4]) * channels * p.filters];
    for (int64_t c = 0; c < channels * p.groups; ++c) {
      double* w = tap + c % channels * p.filters;
      for (int64_t f = c / channels * filters, end = f + filters; f < end; ++f) {
        if (pass == Pass::kForward) to[f] += w[f] * from[c];
        if (pass == Pass::kInputGradient) from[c] += w[f] * to[f];
        if (pass == Pass::kWeightGradient) w[f] += from[c] * to[f];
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
            accumulate(p, Pass::kForward, a[0], a[1], y);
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
            accumulate(p, Pass::kInputGradient, x, a[1], a[0]);
            return x;
          }};
}

/// clamp(x + convolution(x), -1, 1), whose gradient also sums two paths to x.
OpCase residual_case(const Problem& p) {
  OpCase row = forward_case(p);
  row.name += " with a residual";
  row.build = [plain = row.build](const Values& v) { return clamp(v[0] + plain(v), -1, 1); };
  row.reference = [plain = row.reference](const Arrays& a) {
    Array y = plain(a);
    for (size_t i = 0; i < y.values.size(); ++i) {
      y.values[i] = std::clamp(y.values[i] + a[0].values[i], -1.0, 1.0);
    }
    return y;
  };
  return row;
}

TEST(ConvolutionOps, MatchTheReference) {
  check_ops({forward_case({{2, 7, 6, 3}, 5, square(3, 2, 1)}),
             forward_case({{1, 8, 9, 4}, 6, {{2, 3, 2, 0, 2}, {3, 1, 2, 3, 1}}, 2}),
             forward_case({{2, 5, 5, 9}, 17, square(1)}),
             forward_case({{16, 6, 6, 2}, 3, square(5, 1, 2)}),
             forward_case({{2, 8, 8, 19}, 21, square(3, 1, 1)}),
             transposed_case({{2, 7, 8, 3}, 5, square(3, 2, 1)}, {0, 1}),
             transposed_case({{1, 9, 9, 4}, 6, square(2, 3, 0, 2), 2}),
             residual_case({{2, 4, 5, 7}, 7, square(3, 1, 1)})});
}

TEST(ConvolutionOps, FinishSumsThatAreTooDeepForOnePanel) {
  check_ops({forward_case({{1, 5, 4, 331}, 70, square(3, 2, 1)}),
             forward_case({{1, 2, 3, 2100}, 67, square(1)}),
             residual_case({{1, 2, 2, 200}, 200, square(3, 1, 1)})});
}

TEST(ConvolutionOps, AbsorbAResidualAndAReluOnlyIfNothingElseReadsThem) {
  Graph graph;
  const Value x = input(graph, "x", {DType::kF32, {1, 4, 4, 3}});
  const Value weight = input(graph, "weight", {DType::kF32, {3, 3, 3, 3}});
  const Value y = convolution(x, weight, {}, square(3, 1, 1));
  const auto* fused = fuse_forward(Values{relu(y + x)})[0].made_by<Convolution>();
  ASSERT_NE(fused, nullptr);
  EXPECT_TRUE(fused->tail().addend);
  EXPECT_EQ(fused->tail().clamp.low, 0);
  EXPECT_EQ(fuse_forward(Values{relu(y), y})[0], relu(y));
  EXPECT_EQ(fuse_forward(Values{relu(y) + x})[0].made_by<Convolution>(), nullptr);
}

TEST(ConvolutionOps, NameWhatDoesNotFit) {
  Graph graph;
  const auto error = [&](const Dims& weight, const Window& window, int64_t groups) {
    const auto leaf = [&](const Dims& dims) {
      return input(graph, to_string(dims), {DType::kF32, dims});
    };
    return error_of([&] { convolution(leaf({1, 4, 4, 6}), leaf(weight), {}, window, groups); });
  };
  EXPECT_EQ(error({7, 7, 6, 2}, square(7, 1, 1), 1),
            "the kernel spans 7 rows, but the input has only 6 with its padding; use a smaller "
            "kernel or more padding");
  EXPECT_EQ(error({1, 1, 6, 2}, square(1, 65537), 1),
            "the kernel has size 1 and stride 65537; use at most 65536 for each");
  EXPECT_EQ(error({3, 3, 2, 4}, square(3), 3),
            "groups = 3 does not divide the 4 filters; use a divisor of 4");
  EXPECT_EQ(error({3, 3, 5, 4}, square(3), 1),
            "the convolution's weight is for 5 channels, but the input has 6");
}

// The tests below take each method whether or not it would be chosen, and with so little scratch
// that small problems are cut as large ones are.

/// Every method's kernel for the pass.
std::vector<kernels::ConvolutionKernel> all_kernels(const kernels::ConvolutionShape& shape,
                                                    Pass pass) {
  const kernels::Sweep sweep(shape, pass == Pass::kInputGradient);
  const bool weights = pass == Pass::kWeightGradient;
  std::vector<kernels::ConvolutionKernel> found;
  for (const int64_t scratch : {1, 1 << 20}) {
    found.push_back(weights ? direct_weight_gradient(shape, scratch)
                            : direct_sweep(sweep, scratch));
    if (!can_winograd(shape)) continue;
    found.push_back(weights ? winograd_weight_gradient(shape, scratch)
                            : winograd_sweep(sweep, scratch));
  }
  if (can_interleave(sweep)) {
    found.push_back(weights ? interleaved_weight_gradient(shape) : interleaved_sweep(sweep));
  }
  return found;
}

/// The result's memory holds `start`, which is also the addend if there is one. The scratch holds
/// NaN, and what lies behind each block of it must stay so.
Tensor run_kernel(const kernels::ConvolutionKernel& kernel, kernels::ConvolutionOperands operands,
                  const Tensor& start, ThreadPool& pool) {
  constexpr int64_t kGuard = 256;
  const int64_t shared = round_up(kernel.scratch.shared, 64) + kGuard;
  const int64_t stride = round_up(kernel.scratch.per_thread, 64) + kGuard;
  const Tensor scratch = Tensor::uninitialized({shared + pool.threads() * stride}, DType::kU8);
  std::memset(scratch.raw(), 0xff, scratch.count());
  Tensor result = start.clone();
  operands.result = result.data();
  if (operands.epilogue.addend != nullptr) operands.epilogue.addend = result.data();
  kernel.run(operands, {pool, scratch.raw(), scratch.raw() + shared, stride});
  for (int64_t end = shared; end <= scratch.count(); end += stride) {
    EXPECT_EQ(std::count(scratch.raw() + end - kGuard, scratch.raw() + end, std::byte{0xff}),
              kGuard);
  }
  return result;
}

void check_kernels(const Problem& p, Pass pass, bool with_epilogue) {
  SCOPED_TRACE(cat(p.name(), " in ", p.groups, " groups, pass ", static_cast<int>(pass)));
  const std::array tensors = {random_tensor(p.x, 1), random_tensor(p.weight(), 2),
                              random_tensor(p.y(), 3)};
  const bool weights = pass == Pass::kWeightGradient;
  const int computed = weights ? 1 : pass == Pass::kForward ? 2 : 0;
  const Tensor& start = tensors[computed];
  Arrays arrays(tensors.begin(), tensors.end());
  Array& expected = arrays[computed] = Array(start.shape());
  accumulate(p, pass, arrays[0], arrays[1], arrays[2]);

  kernels::ConvolutionOperands operands{tensors[computed == 0 ? 2 : 0].data(),
                                        tensors[weights ? 2 : 1].data(), nullptr};
  const int64_t width = start.shape()[3];
  const Tensor factors = random_tensor({2, width}, 4);
  if (with_epilogue && !weights) {
    const float* bias = factors.data();
    const float* addend = start.data();
    operands.epilogue = {.bias = bias, .addend = addend, .low = -0.5F, .scale = bias + width};
    for (int64_t i = 0; i < start.count(); ++i) {
      double& value = expected.values[i];
      value = std::max(value * bias[width + i % width] + bias[i % width] + addend[i], -0.5);
    }
  }
  ThreadPool one(1);
  ThreadPool three(3);
  for_each_target([&] {
    for (const kernels::ConvolutionKernel& kernel : all_kernels(p.shape(), pass)) {
      const Tensor found = run_kernel(kernel, operands, start, one);
      expect_close(found, expected, OpCase().tolerance);
      EXPECT_TRUE(same_bits(found, run_kernel(kernel, operands, start, three)));
    }
  });
}

void check_kernels(const std::vector<Problem>& problems) {
  bool with_epilogue = false;
  for (const Problem& p : problems) {
    for (const Pass pass : {Pass::kForward, Pass::kInputGradient, Pass::kWeightGradient}) {
      check_kernels(p, pass, with_epilogue = !with_epilogue);
    }
  }
}

TEST(ConvolutionKernels, WalkTheEdgesOfRegisterTiles) {
  std::vector<Problem> problems;
  for (int64_t k = 1; k <= 20; ++k) {
    for (const int64_t filters : {k, 7 * k % 68})
      problems.push_back({{1, 1, k, 21 - k}, filters, square(1)});
  }
  check_kernels(problems);
}

TEST(ConvolutionKernels, CutLargeProblems) {
  check_kernels({
      {{1, 13, 14, 67}, 35, square(3, 1, 1)},         // chunks, panels and blocks
      {{17, 15, 13, 3}, 9, square(3, 1, 1)},          // partial sums and a short set of images
      {{3, 6, 5, 130}, 40, square(3, 2, 1)},          // blocks and strips of channels
      {{1, 3, 3, 5}, 270, square(2)},                 // blocks of filters
      {{1, 40, 41, 16}, 48, square(1)},               // boxes within an image
      {{1, 1, 1500, 8}, 16, {{}, {7, 1, 3, 18, 0}}},  // boxes within a row
      {{70, 3, 3, 2}, 6, square(2, 1, 1)},            // several sets for each partial sum
      {{2, 5, 5, 48}, 66, square(3, 1, 1), 2},        // several panels in a group
  });
}

TEST(ConvolutionKernels, TakeAnyWindow) {
  std::mt19937 generator(7);
  const auto pick = [&](int64_t low, int64_t high) {
    return low + static_cast<int64_t>(generator() % (high - low + 1));
  };
  std::vector<Problem> problems;
  for (int k = 0; k < 60; ++k) {
    const bool winograd = k % 3 == 0;
    const auto axis = [&] {
      return winograd ? WindowAxis{3, 1, 1, pick(0, 4), pick(0, 4)}
                      : WindowAxis{pick(1, 4), pick(1, 4), pick(1, 3), pick(0, 5), pick(0, 5)};
    };
    const auto extent = [&](const WindowAxis& a) {
      return std::max<int64_t>(1, a.reach() - a.before - a.after) + pick(0, 5);
    };
    const Window window{axis(), axis()};
    const int64_t groups = k % 3 == 1 ? pick(2, 3) : 1;
    problems.push_back(
        {{pick(1, 3), extent(window.rows), extent(window.columns), groups * pick(1, 9)},
         groups * pick(1, 9),
         window,
         groups});
  }
  check_kernels(problems);
}

TEST(ConvolutionKernels, PassNanThroughARelu) {
  const Problem p{{1, 4, 4, 2}, 3, square(3, 1, 1)};
  const Tensor x = random_tensor(p.x, 1);
  const Tensor weight = random_tensor(p.weight(), 2);
  x.data()[0] = std::nanf("");
  ThreadPool pool(1);
  for_each_target([&] {
    for (const kernels::ConvolutionKernel& kernel : all_kernels(p.shape(), Pass::kForward)) {
      const Tensor y = run_kernel(kernel, {x.data(), weight.data(), nullptr, {.low = 0}},
                                  Tensor::zeros(p.y()), pool);
      EXPECT_TRUE(std::isnan(y.data()[0]));
    }
  });
}

TEST(ConvolutionKernels, AreChosenByShape) {
  using Method = kernels::ConvolutionMethod;
  const auto method = [](const Problem& p) {
    return convolution_method(Pass::kForward, p.shape(), false);
  };
  for_each_target([&] {
    EXPECT_EQ(method({{8, 16, 16, 64}, 64, square(3, 1, 1)}), Method::kWinograd);
    EXPECT_EQ(method({{8, 2, 2, 64}, 64, square(3, 1, 1)}), Method::kDirect);
    EXPECT_EQ(method({{64, 12, 12, 1}, 2, square(5)}), Method::kInterleaved);
  });
}

OpCase depthwise_case(const Shape& x, const Window& window) {
  return forward_case({x, x[3], window, x[3]});
}

TEST(ConvolutionOps, DepthwiseMatchesTheReference) {
  for (const int64_t channels : {2, 4, 7, 8, 9, 16, 17}) {
    check_ops({depthwise_case({2, 3, 5, channels}, square(3, 1, 1))});
  }
  check_ops({depthwise_case({1, 8, 9, 17}, square(3, 2, 1)),
             depthwise_case({1, 6, 8, 17}, square(5, 1, 2)),
             depthwise_case({1, 9, 11, 17}, square(5, 2, 2)),
             depthwise_case({1, 8, 7, 3}, square(7, 1, 3)),
             depthwise_case({2, 9, 9, 3}, square(3, 1, 4, 4)),
             depthwise_case({2, 13, 14, 3}, {{3, 4, 2, 5, 0}, {4, 2, 3, 1, 2}}),
             depthwise_case({1, 7, 2, 3}, square(1, 3)),
             depthwise_case({2, 1, 30, 6}, {{}, {9, 1, 1, 8}}),
             depthwise_case({3, 11, 40, 17}, square(3, 1, 1)),
             transposed_case({{2, 8, 8, 5}, 5, square(4, 2, 1), 5})});
}

TEST(ConvolutionOps, DepthwiseTakesRandomWindows) {
  std::mt19937 random(7);
  const auto upto = [&](uint32_t most) { return static_cast<int64_t>(1 + random() % most); };
  for (int round = 0; round < 24; ++round) {
    const auto axis = [&] {
      return WindowAxis{upto(5), upto(3), round % 3 == 0 ? upto(3) : 1, upto(4) - 1, upto(4) - 1};
    };
    const Window window = {axis(), axis()};
    const Shape x = {upto(2), window.rows.reach() + upto(4) - 1,
                     window.columns.reach() + upto(18) - 1, 17};
    check_ops({depthwise_case(x, window)});
  }
}

}  // namespace
}  // namespace nntrainer::test
