#include "ops/attention.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/differentiate.h"
#include "graph/leaf.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/layer_norm.h"
#include "ops/rotary.h"
#include "ops/shape.h"
#include "ops/softmax.h"
#include "support/op_case.h"

namespace nntrainer::test {
namespace {

using Row = std::vector<double>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

Array map_rows(Array x, const std::function<Row(Row)>& function) {
  const int64_t width = x.shape[-1];
  for (auto row = x.values.begin(); row != x.values.end(); row += width)
    std::ranges::copy(function({row, row + width}), row);
  return x;
}

Row softmax_of(Row row) {
  const double largest = std::ranges::max(row);
  double total = 0;
  for (double& x : row) total += x = std::exp(x - largest);
  for (double& x : row) x /= total;
  return row;
}

Row log_softmax_of(Row row) {
  row = softmax_of(row);
  for (double& x : row) x = std::log(x);
  return row;
}

/// Runs `build` on one row, on the current target.
Row run_on(const std::function<Value(Value)>& build, std::vector<float> row) {
  const Shape shape = {std::ssize(row)};
  Graph graph;
  const Value x = input(graph, "x", {DType::kF32, to_dims(shape)});
  return Array(run_program({{x}, {build(x)}}, {Tensor::borrow(row.data(), shape)})[0]).values;
}

TEST(SoftmaxOps, MatchTheReference) {
  std::vector<OpCase> cases;
  for (const Shape& shape : {Shape{3, 1}, {2, 7}, {16}, {2, 2, 33}, {130, 67}}) {
    cases.push_back({cat("softmax ", shape),
                     {shape},
                     [](const Values& x) { return softmax(x[0]); },
                     [](const Arrays& x) { return map_rows(x[0], softmax_of); },
                     -8,
                     8});
    cases.push_back({cat("log_softmax ", shape),
                     {shape},
                     [](const Values& x) { return log_softmax(x[0]); },
                     [](const Arrays& x) { return map_rows(x[0], log_softmax_of); },
                     -8,
                     8});
  }
  check_ops(cases);
}

TEST(SoftmaxOps, TakeExtremeLogits) {
  for_each_target([] {
    EXPECT_EQ(run_on(softmax, {-kInfinity, 1e30F, 1e30F, -1e30F}), (Row{0, 0.5, 0.5, 0}));
    EXPECT_EQ(run_on(softmax, {-1e30F, -1e30F}), (Row{0.5, 0.5}));
    EXPECT_EQ(run_on(log_softmax, {-1000, 0, -kInfinity}), (Row{-1000, 0, -kInfinity}));
  });
}

TEST(RowOps, OneBadElementSpoilsTheWholeRow) {
  const std::vector<std::function<Value(Value)>> ops = {
      softmax, log_softmax, [](Value x) { return layer_norm(x, {}, {}, 1e-5); },
      [](Value x) { return rms_norm(x, {}, 1e-5); }};
  for_each_target([&] {
    for (const auto& op : ops) {
      for (const int position : {0, 9, 18}) {
        for (const float bad : {kNan, kInfinity}) {
          std::vector<float> row(19, 1);
          row[position] = bad;
          for (const double y : run_on(op, row)) ASSERT_TRUE(std::isnan(y));
        }
      }
    }
  });
}

/// The inputs are x, the scale and, if `centered`, the shift.
OpCase norm_case(const Shape& shape, bool centered, float middle = 0) {
  constexpr double kEpsilon = 1e-3;
  const int64_t width = shape[-1];
  std::vector<Shape> inputs(centered ? 3 : 2, {width});
  inputs[0] = shape;
  const auto build = [=](const Values& x) {
    return centered ? layer_norm(x[0], x[1], x[2], kEpsilon) : rms_norm(x[0], x[1], kEpsilon);
  };
  const auto reference = [=](const Arrays& x) {
    return map_rows(x[0], [&](Row row) {
      double mean = 0;
      double variance = 0;
      for (const double element : row) mean += centered ? element / width : 0;
      for (const double element : row) variance += (element - mean) * (element - mean) / width;
      for (int64_t i = 0; i < width; ++i) {
        row[i] = (row[i] - mean) / std::sqrt(variance + kEpsilon) * x[1].values[i] +
                 (centered ? x[2].values[i] : 0);
      }
      return row;
    });
  };
  return {
      cat("norm ", shape, " ", int{centered}), inputs, build, reference, middle - 1, middle + 1};
}

TEST(LayerNormOps, MatchTheReference) {
  check_ops({norm_case({4, 1}, true), norm_case({7}, true), norm_case({2, 3, 32}, true),
             norm_case({260, 67}, true), norm_case({3, 41}, true, 30), norm_case({2, 5}, false),
             norm_case({130, 72}, false)});
}

/// q, k and v are [samples, rows, columns]; `mask` may be null. Sequences start at `starts`.
Array attention_of(const Array& q, const Array& k, const Array& v, const Array* mask,
                   const AttentionOptions& options, const std::set<int64_t>& starts = {0}) {
  const int64_t dk = q.shape[2] / options.heads;
  const int64_t dv = v.shape[2] / options.key_heads;
  Array y(Shape{q.shape[0], q.shape[1], dv * options.heads});
  const auto row_of = [](auto& x, int64_t sample, int64_t row) {
    return x.values.data() + (sample * x.shape[1] + row) * x.shape[2];
  };
  for_indices({q.shape[0], options.heads, q.shape[1]}, [&](const Index& i) {
    const int64_t keys = options.causal ? std::min(i[2] + 1, k.shape[1]) : k.shape[1];
    const int64_t first = std::max(*std::prev(starts.upper_bound(i[2])),
                                   options.window > 0 ? keys - options.window : 0);
    const int64_t key_head = i[1] * options.key_heads / options.heads;
    const double* query = row_of(q, i[0], i[2]) + i[1] * dk;
    Row scores(keys - first);
    for (int64_t j = first; j < keys; ++j) {
      const double* key = row_of(k, i[0], j) + key_head * dk;
      for (int64_t c = 0; c < dk; ++c) scores[j - first] += options.scale * query[c] * key[c];
      if (mask != nullptr) scores[j - first] += (*mask)[{i[0], i[1], i[2], j}];
    }
    scores = softmax_of(scores);
    double* result = row_of(y, i[0], i[2]) + i[1] * dv;
    for (int64_t j = first; j < keys; ++j) {
      const double* value = row_of(v, i[0], j) + key_head * dv;
      for (int64_t c = 0; c < dv; ++c) result[c] += scores[j - first] * value[c];
    }
  });
  return y;
}

/// The inputs are q, k, v and perhaps a mask.
OpCase attention_case(const std::vector<Shape>& inputs, const AttentionOptions& options) {
  const bool masked = inputs.size() > 3;
  return {cat("attention ", join(inputs, " ")), inputs,
          [=](const Values& x) {
            return attention(x[0], x[1], x[2], options, masked ? x[3] : Value());
          },
          [=](const Arrays& x) {
            return attention_of(x[0], x[1], x[2], masked ? &x[3] : nullptr, options);
          }};
}

TEST(AttentionOps, MatchTheReference) {
  const AttentionOptions two_heads{2, 0.7};
  const AttentionOptions causal{2, 1.5, true};
  check_ops({
      attention_case({{1, 1, 1}, {1, 1, 1}, {1, 1, 1}}, {}),
      attention_case({{3, 5, 6}, {3, 19, 6}, {3, 19, 34}}, two_heads),
      attention_case({{1, 195, 2}, {1, 9, 2}, {1, 9, 4}}, two_heads),
      attention_case({{2, 32, 32}, {2, 32, 32}, {2, 32, 32}}, two_heads),
      attention_case({{1, 51, 4}, {1, 51, 4}, {1, 51, 2}}, causal),
      attention_case({{2, 3, 4}, {2, 7, 4}, {2, 7, 2}, {2, 2, 3, 7}}, causal),
      attention_case({{1, 51, 4}, {1, 3, 4}, {1, 3, 2}, {51, 3}}, causal),
      attention_case({{2, 3, 4}, {2, 9, 4}, {2, 9, 2}, {2, 1, 1, 9}}, two_heads),
      attention_case({{2, 3, 4}, {2, 9, 4}, {2, 9, 2}, {2, 3, 1}}, two_heads),
      {"one tensor as query, key and value",
       {{2, 5, 6}},
       [=](const Values& x) { return attention(x[0], x[0], x[0], two_heads); },
       [=](const Arrays& x) { return attention_of(x[0], x[0], x[0], nullptr, two_heads); }},
      {"packed",
       {{2, 50, 4}, {2, 50, 4}, {2, 50, 6}},
       [=](const Values& x) { return packed_attention(concat(x, -1), 4, causal); },
       [=](const Arrays& x) { return attention_of(x[0], x[1], x[2], nullptr, causal); }},
  });
}

TEST(AttentionOps, ShareKeyHeadsAndKeepToWindowsAndSequences) {
  const std::set<int64_t> starts = {0, 1, 30, 49};
  const Tensor positions = Tensor::zeros({56}, DType::kI32);
  for (int64_t i = 0; i < positions.count(); ++i)
    positions.set({i}, i - *std::prev(starts.upper_bound(i)));
  const AttentionOptions windowed{2, 1.5, true, 1, 20};
  check_ops({
      attention_case({{2, 3, 12}, {2, 7, 4}, {2, 7, 6}}, {6, 0.7, false, 2}),
      attention_case({{1, 51, 4}, {1, 51, 4}, {1, 51, 2}}, {2, 1.5, true, 2, 1}),
      attention_case({{1, 51, 2}, {1, 51, 1}, {1, 51, 1}, {51}}, {2, 1.5, true, 1, 2}),
      {"sequences end to end",
       {{1, 56, 4}, {1, 56, 2}, {1, 56, 2}},
       [=](const Values& x) {
         return attention(x[0], x[1], x[2], windowed, {}, constant(x[0].graph(), positions));
       },
       [=](const Arrays& x) { return attention_of(x[0], x[1], x[2], nullptr, windowed, starts); }},
  });
}

OpCase rotary_case(const Shape& shape, int64_t width) {
  constexpr double kBase = 100;
  const auto reference = [=](const Arrays& x) {
    Array y(shape);
    for_indices(shape, [&](const Index& i) {
      const bool is_first = i[2] % width < width / 2;
      const double angle = static_cast<double>(i[1]) *
                           std::pow(kBase, -2.0 * static_cast<double>(i[2] % (width / 2)) /
                                               static_cast<double>(width));
      const double other = x[0][{i[0], i[1], i[2] + (is_first ? width : -width) / 2}];
      y.values[(i[0] * shape[1] + i[1]) * shape[2] + i[2]] =
          x[0][i] * std::cos(angle) + (is_first ? -other : other) * std::sin(angle);
    });
    return y;
  };
  return {cat("rotary ", shape),
          {shape},
          [=](const Values& x) {
            return rotary(x[0], iota(x[0].graph(), shape[1]), rotary_frequencies(width, kBase));
          },
          reference};
}

TEST(RotaryOps, MatchTheReference) {
  check_ops({rotary_case({1, 3, 2}, 2), rotary_case({2, 5, 18}, 6), rotary_case({1, 4, 76}, 38)});
}

TEST(AttentionOps, TakeSymbolicShapesAndMasksOfMinusInfinity) {
  Graph graph;
  const Dim batch = Dim::symbol(kBatchSymbol);
  const Dim length = Dim::symbol("length");
  const Value x = input(graph, "x", {DType::kF32, {batch, length, 4}});
  const Value mask = input(graph, "mask", {DType::kF32, {batch, 1, 1, length}});
  const AttentionOptions options{2, 0.5};
  const Program program{{x, mask}, {attention(x, x, x, options, mask)}};
  for (const int64_t rows : {2, 11}) {
    const std::vector<Tensor> inputs = {random_tensor({3, rows, 4}, 1),
                                        Tensor::zeros({3, 1, 1, rows})};
    inputs[1].data()[rows] = -kInfinity;
    const Array data(inputs[0]);
    const Array hidden(inputs[1]);
    expect_close(run_program(program, inputs, {}, {{"batch", 3}, {"length", rows}})[0],
                 attention_of(data, data, data, &hidden, options), 2e-5);
  }
}

TEST(AttentionOps, GiveZeroForAQueryThatSeesNoKey) {
  const Tensor hidden = Tensor::zeros({2, 3});
  hidden.data()[0] = hidden.data()[3] = hidden.data()[4] = -kInfinity;
  for (const bool fused : {true, false}) {
    Graph graph(fused);
    const Value q = input(graph, "q", {DType::kF32, {2, 4}});
    const Value v = constant(graph, random_tensor({3, 4}, 1));
    const Value y = attention(q, v, v, {1, 1, true}, constant(graph, hidden));
    const Program program{{q}, {y, differentiate(y, q, Values{q}, add)[0]}};
    const Tensor queries = random_tensor({2, 4}, 2);
    for (const Tensor& found : run_program(program, {queries}))
      EXPECT_EQ(Array(found).values, Row(8, 0));
    queries.data()[0] = kNan;
    EXPECT_TRUE(std::isnan(run_program(program, {queries})[0].data()[0]));
  }
}

TEST(AttentionOps, RefuseShapesThatDoNotFit) {
  Graph graph;
  const auto x = [&](const Dims& dims) { return input(graph, cat(dims), {DType::kF32, dims}); };
  const auto refusal = [&](const Dims& key, int64_t heads, Value mask) {
    return error_of([&] { attention(x({3, 4}), x(key), x({5, 4}), {heads}, mask); });
  };
  EXPECT_NE(refusal({5, 6}, 1, {}).find("as wide as the query"), std::string::npos);
  EXPECT_NE(refusal({5, 4}, 3, {}).find("4 columns among 3 heads"), std::string::npos);
  EXPECT_NE(refusal({5, 4}, 1, x({2, 3, 5})).find("broadcast to 1:3:5"), std::string::npos);
  const Value endless = x({2000000000, 4});
  const Program program{{endless}, {attention(endless, endless, endless, {})}};
  EXPECT_NE(error_of([&] { compile(program, {}, {}); }).find("never finish"), std::string::npos);
}

}  // namespace
}  // namespace nntrainer::test
