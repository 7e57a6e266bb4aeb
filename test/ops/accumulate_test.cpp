#include <gtest/gtest.h>

#include "ops/running_sum.h"
#include "support/op_case.h"

namespace nntrainer::test {
namespace {

OpCase running_sum_case(int axis, bool exclusive, bool reverse) {
  const Shape shape = {2, 5, 3};
  return {cat("running sum ", axis, " ", int{exclusive}, int{reverse}),
          {shape},
          [=](const Values& x) { return running_sum(x[0], axis, {exclusive, reverse}); },
          [=](const Arrays& x) {
            return generate(shape, [&](const Index& i) {
              double total = 0;
              Index other = i;
              for (other[axis] = 0; other[axis] < shape[axis]; ++other[axis]) {
                const int64_t behind = reverse ? other[axis] - i[axis] : i[axis] - other[axis];
                if (behind >= int{exclusive}) total += x[0][other];
              }
              return total;
            });
          }};
}

TEST(AccumulateOps, RunningSumsMatchTheReference) {
  check_ops({running_sum_case(0, false, false), running_sum_case(1, true, false),
             running_sum_case(1, false, true), running_sum_case(2, true, true)});
}

int64_t accumulated(kernels::Accumulation kind, const std::vector<int64_t>& numbers) {
  return kernels::accumulate(kind, numbers.data(), std::ssize(numbers));
}

TEST(AccumulateOps, IntegersAreExactToTheEndsOfTheirRange) {
  using enum kernels::Accumulation;
  EXPECT_EQ(accumulated(kSum, {INT64_MAX, 5, -7}), INT64_MAX - 2);
  EXPECT_EQ(accumulated(kSum, {INT64_MAX, 5}), INT64_MAX);
  EXPECT_EQ(accumulated(kSum, {INT64_MIN, -5}), INT64_MIN);
  EXPECT_EQ(accumulated(kMean, {INT64_MAX, INT64_MAX - 2, INT64_MAX - 4}), INT64_MAX - 2);
  for (int64_t a = -7; a <= 7; ++a) {
    for (int64_t b = -7; b <= 7; ++b) EXPECT_EQ(accumulated(kMean, {a, b, 4}), (a + b + 4) / 3);
  }
}

}  // namespace
}  // namespace nntrainer::test
