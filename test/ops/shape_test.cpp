#include "ops/shape.h"

#include <gtest/gtest.h>

#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "support/op_case.h"

namespace nntrainer::test {
namespace {

Array summed(const Array& x, const Shape& shape) {
  Array y(shape);
  for_indices(x.shape, [&](const Index& i) { y[i] += x[i]; });
  return y;
}

TEST(ShapeOps, MatchTheReference) {
  check_ops({
      {"reshape",
       {{2, 6}},
       [](const Values& x) { return reshape(x[0], {3, 4}); },
       [](const Arrays& x) {
         return generate({3, 4}, [&](const Index& i) { return x[0].values[i[0] * 4 + i[1]]; });
       }},
      {"transpose",
       {{2, 3, 5}},
       [](const Values& x) { return transpose(x[0], {2, 0, 1}); },
       [](const Arrays& x) {
         return generate({5, 2, 3}, [&](const Index& i) { return x[0][{i[1], i[2], i[0]}]; });
       }},
      {"broadcast",
       {{3, 1}},
       [](const Values& x) { return broadcast_to(x[0], {2, 3, 4}); },
       [](const Arrays& x) {
         return generate({2, 3, 4}, [&](const Index& i) { return x[0][i]; });
       }},
      {"slice",
       {{2, 7, 3}},
       [](const Values& x) { return slice(x[0], 1, 2, 4); },
       [](const Arrays& x) {
         return generate({2, 4, 3}, [&](const Index& i) { return x[0][{i[0], i[1] + 2, i[2]}]; });
       }},
      {"concat of transposes",
       {{2, 4}, {3, 4}},
       [](const Values& x) {
         return concat({transpose(x[0], {1, 0}), transpose(x[1], {1, 0})}, 1);
       },
       [](const Arrays& x) {
         return generate({4, 5}, [&](const Index& i) {
           return i[1] < 2 ? x[0][{i[1], i[0]}] : x[1][{i[1] - 2, i[0]}];
         });
       }},
      {"transpose through a broadcast",
       {{2, 3, 4}, {4, 1}},
       [](const Values& x) { return channels_first(x[0]) * x[1]; },
       [](const Arrays& x) {
         return generate({2, 4, 3},
                         [&](const Index& i) { return x[0][{i[0], i[2], i[1]}] * x[1][i]; });
       }},
  });
}

TEST(ReduceOps, MatchTheReference) {
  const auto row = [](const Shape& shape, const Axes& axes) {
    Shape reduced = shape;
    for (const int64_t axis : axes) reduced[static_cast<int>(axis)] = 1;
    return OpCase{cat("sum ", shape, " over ", axes),
                  {shape},
                  [=](const Values& x) { return sum(x[0], axes); },
                  [=](const Arrays& x) { return summed(x[0], reduced); }};
  };
  check_ops({row({3, 17}, {1}), row({257, 33}, {0}), row({2, 3, 4, 5}, {0, 2}), row({3, 600}, {-1}),
             row({5, 300}, {0}), row({66000}, {0})});
}

TEST(ShapeOps, ChannelOrderCancelsBetweenLayers) {
  Graph graph;
  const Value x = input(graph, "x", {DType::kF32, {Dim::symbol("n"), 5, 6, 3}});
  EXPECT_EQ(channels_last(relu(channels_first(x)) + channels_first(x)), relu(x) + x);
  EXPECT_EQ(reshape(reshape(x, {Dim::symbol("n") * 90}), x.dims()), x);
}

}  // namespace
}  // namespace nntrainer::test
