#include <gtest/gtest.h>

#include <cmath>

#include "base/random.h"
#include "graph/leaf.h"
#include "ops/convolution.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "precision/coded_layers.h"
#include "precision/codes.h"
#include "support/op_case.h"
#include "support/reference.h"

namespace nntrainer::test {
namespace {

Value on_grid(Value x, const Grid& grid) { return nearest_code(x, grid) * grid.scale; }

/// With steps that are powers of two, float32 makes no error, so every code must agree.
struct Layer {
  explicit Layer(uint64_t seed) : random(seed) {
    const bool is_matrix = seed % 4 == 0;
    const bool is_depthwise = seed % 4 == 1;
    const int64_t channels = between(1, 70);
    const int64_t filters = is_depthwise ? channels : between(1, 140);
    // A stride keeps Winograd's rounding out of the reference.
    const auto axis = [&](int64_t least_stride) {
      return WindowAxis{between(1, 5), between(least_stride, 2), between(1, 2), between(0, 3),
                        between(0, 3)};
    };
    const Window window =
        seed % 8 == 2 || is_matrix ? Window{} : Window{axis(is_depthwise ? 1 : 2), axis(1)};
    shape = is_matrix ? Shape{between(1, 110), channels}
                      : Shape{between(1, 2), between(9, is_depthwise ? 60 : 14), between(9, 14),
                              channels};
    x = input(graph, "x", {DType::kF32, to_dims(shape)});
    const Shape weights = is_matrix ? Shape{channels, filters}
                                    : Shape{window.rows.size, window.columns.size,
                                            is_depthwise ? 1 : channels, filters};
    const Value weight = cast(whole(weights, DType::kI8), DType::kF32) *
                         (seed % 3 == 0 ? scalar(graph, 0x1p-7) : steps(filters));
    const Value bias =
        seed % 5 == 0 ? Value() : cast(whole({filters}, DType::kI8), DType::kF32) * 0x1p-6;
    const Value rounded = on_grid(x, grid(seed % 7 == 0 ? 1 : 0x1p-3F));
    const Value sums =
        is_matrix ? linear(rounded, weight, bias)
                  : convolution(rounded, weight, bias, window, is_depthwise ? channels : 1);
    y = on_grid(seed % 2 == 0 ? clamp(sums, 0, 6.1) : sums, grid(0.5F));
  }

  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random.below(draws++, most - least + 1));
  }

  Grid grid(float scale) {
    const auto low = static_cast<double>(between(-255, 0));
    return {scale, low, low + 255};
  }

  /// An input, since a graph would fold the cast of a constant.
  Value whole(const Shape& extents, DType dtype) {
    tensors.push_back(Tensor::uninitialized(extents, dtype));
    for (int8_t& code : std::span(tensors.back().data<int8_t>(), extents.count()))
      code = static_cast<int8_t>(between(-128, 127));
    inputs.push_back(input(graph, cat(inputs.size()), {dtype, to_dims(extents)}));
    return inputs.back();
  }

  Value steps(int64_t count) {
    const Tensor numbers = Tensor::uninitialized({count});
    for (float& step : std::span(numbers.data(), count))
      step = std::ldexp(1.0F, static_cast<int>(between(-8, -7)));
    return constant(graph, numbers);
  }

  Value coded(const Values& trained = {}) const {
    return with_coded_layers(
        Values{y}, trained, [](Value) { return true; }, [](Value recipe) { return recipe; })[0];
  }

  Tensor run(Value result, const Tensor& samples, int threads = 1) const {
    Program program{inputs, {result}};
    program.inputs.push_back(x);
    std::vector<Tensor> given = tensors;
    given.push_back(samples);
    return run_program(program, given, {.threads = threads})[0];
  }

  Random random;
  int draws = 0;
  Graph graph;
  Shape shape;
  Values inputs;
  std::vector<Tensor> tensors;
  Value x, y;
};

TEST(CodedOps, GiveTheCodesOfFloat32) {
  for_each_target([] {
    for (uint64_t seed = 0; seed < 24 && can_run_on_codes(); ++seed) {
      const Layer layer(seed);
      ASSERT_TRUE(decoded(layer.coded())) << seed;
      const Tensor samples = random_tensor(layer.shape, seed, -9, 9);
      const Tensor expected = layer.run(layer.y, samples);
      expect_close(layer.run(layer.coded(), samples, 1 + static_cast<int>(seed % 3)),
                   Array(expected), 0, cat("seed ", seed));
    }
  });
}

TEST(CodedOps, LeaveWhatAGradientPassesAndRefuseNan) {
  const Layer layer(3);
  EXPECT_EQ(layer.coded({layer.x}), layer.y);
  if (!can_run_on_codes()) GTEST_SKIP();
  const Tensor samples = random_tensor(layer.shape, 1);
  samples.data()[5] = NAN;
  EXPECT_EQ(error_of([&] { layer.run(layer.coded(), samples); }),
            "NaN cannot be rounded to a code");
}

}  // namespace
}  // namespace nntrainer::test
