#include "ops/matmul.h"

#include <gtest/gtest.h>

#include "support/op_case.h"

namespace nntrainer::test {
namespace {

OpCase linear_case(int64_t m, int64_t n, int64_t k) {
  return {cat("linear ", m, "x", n, "x", k),
          {{m, k}, {k, n}, {n}},
          [](const Values& x) { return linear(x[0], x[1], x[2]); },
          [=](const Arrays& x) {
            return generate({m, n}, [&](const Index& i) {
              double total = x[2].values[i[1]];
              for (int64_t j = 0; j < k; ++j)
                total += x[0].values[i[0] * k + j] * x[1].values[j * n + i[1]];
              return total;
            });
          }};
}

OpCase batched_case(bool transpose_a, bool transpose_b) {
  return {cat("batched ", int{transpose_a}, int{transpose_b}),
          {transpose_a ? Shape{2, 3, 5, 4} : Shape{2, 3, 4, 5},
           transpose_b ? Shape{3, 6, 5} : Shape{3, 5, 6}},
          [=](const Values& x) { return matmul(x[0], x[1], transpose_a, transpose_b); },
          [=](const Arrays& x) {
            return generate({2, 3, 4, 6}, [&](const Index& i) {
              double total = 0;
              for (int64_t j = 0; j < 5; ++j) {
                total +=
                    x[0][transpose_a ? Index{i[0], i[1], j, i[2]} : Index{i[0], i[1], i[2], j}] *
                    x[1][transpose_b ? Index{i[1], i[3], j} : Index{i[1], j, i[3]}];
              }
              return total;
            });
          }};
}

TEST(MatmulOps, MatchTheReference) {
  check_ops({linear_case(1, 1, 1), linear_case(5, 15, 7), linear_case(6, 16, 257),
             linear_case(13, 129, 65), linear_case(385, 17, 3), batched_case(false, false),
             batched_case(false, true), batched_case(true, false), batched_case(true, true)});
}

}  // namespace
}  // namespace nntrainer::test
