#include "compiler/planner.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/random.h"
#include "compiler/batch_split.h"
#include "compiler/memory/arena.h"
#include "compiler/memory/verify.h"
#include "graph/differentiate.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/softmax.h"
#include "runtime/executor.h"
#include "support/reference.h"

namespace nntrainer::test {
namespace {

using testing::HasSubstr;

Type square() { return {DType::kF32, {8, 8}}; }

TEST(Graph, InternsNodesAndBuildsNoGradientForFrozenParts) {
  Graph graph;
  const Value x = input(graph, "x", square());
  const Value frozen = state(graph, "frozen", square());
  const Value trained = state(graph, "trained", square());
  const Value unused = state(graph, "unused", square());
  EXPECT_EQ(matmul(x, frozen), matmul(x, frozen));
  const Value y = matmul(matmul(x, frozen), trained);
  const Values gradients = differentiate(y, x, Values{trained, unused}, add);
  EXPECT_EQ(gradients[0], matmul(matmul(x, frozen), x, true, false));
  EXPECT_FALSE(gradients[1]);
}

TEST(Plan, ReusesDeadBuffersAndWorksInPlace) {
  Graph graph;
  const Value x = input(graph, "x", square());
  Value y = softmax(x);
  for (int k = 0; k < 5; ++k) y = softmax(y);
  EXPECT_EQ(compile({{x}, {y}}, {}, {}).arena_bytes, 256);
  EXPECT_EQ(compile({{x}, {y}}, {}, {.optimize = false}).arena_bytes, 512);
}

TEST(Plan, TheVerifierFindsEveryOverlapOfLiveBuffers) {
  Graph graph;
  const Value x = input(graph, "x", square());
  const Value a = matmul(x, x);
  const Plan plan = compile({{x}, {matmul(matmul(matmul(a, x), x), a)}}, {}, {});
  int overlaps = 0;
  for (size_t i = 0; i < plan.buffers.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (plan.buffers[i].first > plan.buffers[j].last) continue;
      Plan broken = plan;
      broken.arena_bytes *= 2;
      broken.buffers[i].offset = plan.buffers[j].offset;
      EXPECT_THAT(error_of([&] { verify(broken); }), HasSubstr("internal error"))
          << i << " on " << j;
      ++overlaps;
    }
  }
  EXPECT_GT(overlaps, 5);
}

TEST(Plan, RandomBuffersThatLiveTogetherNeverOverlap) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Random random(seed);
    std::vector<Buffer> buffers;
    for (uint64_t k = 0; k < 60; ++k) {
      const auto first = static_cast<int>(random.below(3 * k, 40));
      buffers.push_back({static_cast<int64_t>(64 * (1 + random.below(3 * k + 1, 50))), first,
                         first + static_cast<int>(random.below(3 * k + 2, 12))});
    }
    const int64_t total = place_buffers(buffers);
    for (const Buffer& a : buffers) {
      ASSERT_LE(a.offset + a.bytes, total);
      for (const Buffer& b : buffers) {
        ASSERT_TRUE(&a == &b || a.last < b.first || b.last < a.first ||
                    a.offset + a.bytes <= b.offset || b.offset + b.bytes <= a.offset);
      }
    }
  }
}

TEST(Plan, EveryReaderSeesAStateAsItWasBeforeTheRun) {
  Graph graph;
  const Value a = state(graph, "a", {DType::kF32, {}});
  const Value b = state(graph, "b", {DType::kF32, {}});
  graph.set_origin({"", Phase::kUpdate});
  const std::vector<Update> updates = {{a, a + b}, {b, a * b}};
  graph.set_origin({});
  const Plan plan = compile({{}, {a - b}, updates}, {}, {});
  const Tensor states = Tensor::zeros({2});
  states.data()[0] = 5;
  states.data()[1] = 3;
  Executor executor(plan, Tensor::zeros({plan.arena_bytes}, DType::kU8),
                    [&](const std::string& name, const BoundType&) {
                      return states.slice(0, name == "a" ? 0 : 1, 1).reshaped({});
                    });
  ThreadPool pool(1);
  executor.run({}, pool);
  EXPECT_EQ(*executor.outputs()[0].data(), 2);
  EXPECT_EQ(states.data()[0], 8);
  EXPECT_EQ(states.data()[1], 15);
}

TEST(BatchSplit, NeedsALossThatIsAMeanOverIndependentSamples) {
  const auto splits = [](Value (*loss_of)(Value)) {
    Graph graph;
    const Value x = input(graph, "x", {DType::kF32, {Dim::symbol(kBatchSymbol), 8}});
    const Value w = state(graph, "w", square());
    const Value loss = loss_of(matmul(x, w));
    const Value gradient = differentiate(loss, scalar_like(loss, 1), {&w, 1}, add)[0];
    return split_gradients({{x}, {loss}, {{w, w - gradient}}, {}, {loss, gradient}}).has_value();
  };
  EXPECT_TRUE(splits([](Value y) { return mean_all(y * y) - 2 * mean_all(softmax(y) * y) + 1; }));
  EXPECT_FALSE(splits([](Value y) { return sum_all(y); }));
  EXPECT_FALSE(splits([](Value y) { return sqrt(mean_all(y * y)); }));
  EXPECT_FALSE(splits([](Value y) { return mean_all(y) * mean_all(y * y); }));
  EXPECT_FALSE(splits([](Value y) { return mean_all(abs(y - mean(y, {0}))); }));
  EXPECT_FALSE(splits([](Value y) { return mean_all(matmul(matmul(y, y, false, true), y)); }));
  EXPECT_FALSE(splits([](Value y) { return mean_all(log_softmax(transpose(y, {1, 0}))); }));
}

}  // namespace
}  // namespace nntrainer::test
