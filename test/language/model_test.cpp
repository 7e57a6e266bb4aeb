#include "model/model.h"

#include <gtest/gtest.h>

#include <numeric>
#include "compiler/staging.h"
#include "model/random_batch.h"
#include "model/sample_layout.h"
#include "support/ini_text.h"
#include "support/reference.h"

namespace nntrainer::test {
namespace {

Model language_model(const Checks& checks, const std::string& keys = "",
                     const char* precision = "int8") {
  Model model(ini(cat("[model] batch_size=8 threads=2 precision=", precision,
                      " [optimizer] type=sgd learning_rate=1 [lm] ",
                      "backbone=test/data/language lora_rank=2 ", keys)),
              checks);
  uint64_t seed = 0;
  for (const Parameter& parameter : model.network().parameters) {
    if (parameter.trainable)
      model.tensor_to_fill(parameter.name)
          .assign(random_tensor(parameter.shape, ++seed, -0.2F, 0.2F));
  }
  return model;
}

/// Random tokens, of which sample k scores the last few of the first `lengths[k]`.
Batch uneven_batch(const Model& model, const std::vector<int64_t>& lengths) {
  const int64_t longest = std::ranges::max(lengths);
  Batch batch = RandomBatches(sample_layout(model.network()), std::ssize(lengths), longest).next();
  for (int64_t k = 0; k < std::ssize(lengths); ++k) {
    float* labels = batch.labels[0].data() + k * longest;
    std::fill(labels, labels + lengths[k] / 2, kNotScored);
    std::fill(labels + lengths[k], labels + longest, kNotScored);
  }
  return batch;
}

TEST(LanguageModel, TrainsAsOnThePlainPath) {
  for (const char* keys : {"", "lora=lm_head,embed_tokens,v_proj"}) {
    Model plain = language_model({.plain_path = true, .poison = true}, keys, "float32");
    Model fused = language_model({.poison = true}, keys, "float32");
    const Batch batch = uneven_batch(plain, {5, 2, 1, 60, 9});
    EXPECT_NEAR(plain.train_step(batch), fused.train_step(batch), 1e-5);
    for (const Parameter& parameter : plain.network().parameters) {
      if (parameter.trainable)
        expect_close(fused.tensor(parameter.name), Array(plain.tensor(parameter.name)), 1e-4);
    }
  }
}

TEST(LanguageModel, OnePlanServesAllLengthsAndNoBitDependsOnThoseBefore) {
  Model used = language_model({.poison = true});
  const StagedPlan* plan = &used.plan(Task::kEvaluate, 8);
  for (const std::vector<int64_t>& lengths :
       {std::vector<int64_t>{2}, {40, 33, 7}, {3, 2}, {257}, {200, 100, 2}}) {
    const Batch batch = uneven_batch(used, lengths);
    EXPECT_EQ(used.evaluate(batch).loss, language_model({}).evaluate(batch).loss);
    EXPECT_EQ(used.last_tokens().read,
              std::accumulate(lengths.begin(), lengths.end(), -std::ssize(lengths)));
  }
  EXPECT_EQ(&used.plan(Task::kEvaluate, 8), plan);
  // The last part held the samples of 100 and 2 tokens, each without its last.
  EXPECT_EQ(Dim::symbol(kTokensSymbol).bind(plan->last.schedule.bindings), 99 + 1);
}

}  // namespace
}  // namespace nntrainer::test
