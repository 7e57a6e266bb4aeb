#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "compiler/staging.h"
#include "formats/ini.h"
#include "support/random_model.h"
#include "support/reference.h"

namespace nntrainer::test {
namespace {

using testing::HasSubstr;

Description with_budget(Description description, int64_t bytes) {
  description.section("model").set("memory_budget", cat(bytes));
  return description;
}

struct Tally {
  int recomputed = 0;
  int split = 0;
};

/// Trains two steps with and without the budget. Recomputing must change no bit.
void check_budget(const Description& description, int64_t samples, int64_t budget, Tally& tally) {
  SCOPED_TRACE(cat("budget ", budget));
  Model free(description);
  Model bound(with_budget(description, budget), {.poison = true});
  ASSERT_LE(bound.memory(Task::kTrain, samples).total(), budget);
  const StagedPlan& plan = bound.plan(Task::kTrain, samples);
  const bool same_kernels = !plan.parts && !plan.last.schedule.frugal;
  tally.split += plan.parts ? 1 : 0;
  tally.recomputed += same_kernels && plan.cost() > free.plan(Task::kTrain, samples).cost() ? 1 : 0;

  const Batch batch = random_batch(free.network(), samples, 5);
  const double tolerance = same_kernels ? 0 : 1e-4;
  for (int step = 0; step < 2; ++step) {
    const float expected = free.train_step(batch);
    ASSERT_NEAR(bound.train_step(batch), expected, tolerance * expected);
  }
  EXPECT_EQ(count_allocations([&] { bound.train_step(batch); }), 0);
  free.train_step(batch);
  for (const Parameter& parameter : free.network().parameters) {
    expect_close(bound.tensor(parameter.name), Array(free.tensor(parameter.name)), tolerance,
                 parameter.name);
  }
  expect_close(bound.predict(batch)[0], Array(free.predict(batch)[0]), 1e-4, "the output");
  const float loss = free.evaluate(batch).loss;
  EXPECT_NEAR(bound.evaluate(batch).loss, loss, 1e-4 * loss);
}

TEST(Budget, RandomModelsFitRandomBudgetsAndAgree) {
  constexpr int64_t kSamples = 37;
  Tally tally;
  for (uint64_t seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(cat("seed ", seed));
    const Description description = random_model(seed, 12, seed % 2 == 0);
    Model model(description);
    const int64_t least = model.smallest_budget(Task::kTrain, kSamples);
    const int64_t most = model.memory(Task::kTrain, kSamples).total();
    check_budget(description, kSamples, least, tally);
    check_budget(
        description, kSamples,
        least + static_cast<int64_t>(Random(seed).below(0, std::max<int64_t>(most - least, 1))),
        tally);
  }
  EXPECT_GT(tally.recomputed, 0);
  EXPECT_GT(tally.split, 0);
}

/// Wide rows through small matrices, so that activations outweigh all else.
Description chain(int depth, std::string_view between, int frozen = 0) {
  std::string text =
      "[model]\nloss=mse\nthreads=2\n[optimizer]\ntype=sgd\nlearning_rate=0.1\n[x]\ntype="
      "input\ninput_shape=1:64:16\n";
  for (int k = 0; k < depth; ++k) {
    text += cat("[fc", k, "]\ntype=fully_connected\nunit=16\nactivation=tanh\ntrainable=",
                k < frozen ? "false" : "true", "\n[after", k, "]\n", between, "\n");
  }
  return parse_ini(text);
}

TEST(Budget, BatchNormIsRecomputedAndNeverSplit) {
  const Description description = chain(8, "type=batch_normalization");
  Model model(description);
  const MemoryUse use = model.memory(Task::kTrain, 16);
  Tally tally;
  check_budget(description, 16, use.total() - use.activations / 3, tally);
  check_budget(description, 16, model.smallest_budget(Task::kTrain, 16), tally);
  EXPECT_GT(tally.recomputed, 0);
  EXPECT_EQ(tally.split, 0);
}

TEST(Budget, DropoutKeepsItsMaskWhenTheBatchIsSplit) {
  for (const int frozen : {0, 3}) {
    const Description description = chain(4, "type=dropout\ndropout_rate=0.5", frozen);
    Tally tally;
    check_budget(description, 7, Model(description).smallest_budget(Task::kTrain, 7), tally);
    EXPECT_EQ(tally.split, 1);
  }
}

TEST(Budget, OneThatIsTooSmallIsRefusedWithTheSmallestThatWorks) {
  const Description description = chain(4, "type=batch_normalization");
  const int64_t least = Model(description).smallest_budget(Task::kTrain, 16);
  Model model(with_budget(description, least - 1));
  EXPECT_THAT(error_of([&] { model.train_step(random_batch(model.network(), 16, 1)); }),
              HasSubstr("the smallest budget that works is " + budget_text(least)));
  Model tiny(with_budget(description, 1024));
  EXPECT_THAT(error_of([&] { tiny.tensor("fc0.weight"); }), HasSubstr("too small"));
}

TEST(Budget, ALargeFrozenPrefixRunsInPartsByDefault) {
  Model model(
      parse_ini("[model]\nloss=mse\n[optimizer]\ntype=sgd\n"
                "[wide]\ntype=fully_connected\ninput_shape=1:256:2\nunit=1024\ntrainable=false\n"
                "[narrow]\ntype=fully_connected\nunit=1\ntrainable=false\n"
                "[head]\ntype=fully_connected\nunit=1\n"));
  ASSERT_TRUE(model.plan(Task::kTrain, 33).parts);
  EXPECT_LT(model.memory(Task::kTrain, 33).activations, 16 << 20);
  Model plain(model.description(), {.plain_path = true});
  const Batch batch = random_batch(model.network(), 33, 1);
  EXPECT_NEAR(model.train_step(batch), plain.train_step(batch), 1e-5);
  expect_close(model.tensor("head.weight"), Array(plain.tensor("head.weight")), 1e-5);
}

}  // namespace
}  // namespace nntrainer::test
