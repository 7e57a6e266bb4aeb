#include "model/model.h"

#include <gtest/gtest.h>

#include <limits>

#include "support/reference.h"

namespace nntrainer::test {
namespace {

Description regression(int threads = 1) {
  return {{
      {"model", {{"loss", "mse"}, {"threads", cat(threads)}}},
      {"optimizer", {{"type", "adam"}, {"learning_rate", "0.01"}}},
      {"hidden",
       {{"type", "fully_connected"},
        {"input_shape", "6"},
        {"unit", "300"},
        {"activation", "relu"}}},
      {"out", {{"type", "fully_connected"}, {"unit", "2"}}},
  }};
}

Batch batch_of(int64_t samples) {
  return {{random_tensor({samples, 1, 1, 6}, 1)}, {random_tensor({samples, 1, 1, 2}, 2)}};
}

TEST(Model, FitsABatchAndAgreesWithThePlainPath) {
  Model model(regression(), {.poison = true});
  Model plain(regression(), {.plain_path = true, .poison = true});
  const Batch batch = batch_of(8);
  const float first = model.evaluate(batch).loss;
  for (int step = 0; step < 60; ++step)
    ASSERT_NEAR(model.train_step(batch), plain.train_step(batch), 1e-4);
  EXPECT_LT(model.evaluate(batch).loss, first / 10);
}

TEST(Model, AStepAllocatesNothingAtAnyBatchSizeSeenBefore) {
  Model model(regression(2));
  const Batch full = batch_of(8);
  const Batch rest = batch_of(3);
  const auto epoch = [&] {
    model.train_step(full);
    model.train_step(rest);
    model.evaluate(full);
  };
  EXPECT_GT(count_allocations(epoch), 0);
  epoch();
  EXPECT_EQ(count_allocations(epoch), 0);
}

TEST(Model, ALossThatIsNotFiniteChangesNothing) {
  Model model(regression());
  const Batch batch = batch_of(4);
  batch.inputs[0].data()[3] = std::numeric_limits<float>::quiet_NaN();
  const Tensor before = model.tensor("out.weight").clone();
  EXPECT_NE(error_of([&] { model.train_step(batch); }).find("diverged"), std::string::npos);
  EXPECT_TRUE(same_bits(model.tensor("out.weight"), before));
  EXPECT_EQ(model.step(), 0);
}

}  // namespace
}  // namespace nntrainer::test
