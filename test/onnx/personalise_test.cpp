#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/system/log.h"
#include "compiler/staging.h"
#include "import/onnx/onnx_export.h"
#include "model/session/session.h"
#include "small_model.h"
#include "support/ini_text.h"
#include "support/random_model.h"

namespace nntrainer::test {
namespace {

using testing::HasSubstr;

constexpr std::string_view kHead = " [head] type=fully_connected unit=3 activation=softmax";

Description described(std::string_view keys, std::string_view layers) {
  return ini(cat("[model] loss=cross batch_size=4 epochs=3 threads=1 ", keys,
                 " [optimizer] type=sgd learning_rate=0.1 ", layers));
}

class Personalise : public testing::Test {
 protected:
  std::string backbone(std::string_view keys = "") const {
    return cat("[net] backbone=", path, " ", keys);
  }
  static Tensor outputs(Model& model) {
    return model.predict(random_batch(model.network(), 5, 9))[0].clone();
  }
  static FitResult fit(Trainer& trainer) {
    const Network& network = trainer.model().network();
    return trainer.fit(*memory_dataset(random_batch(network, 10, 1)),
                       memory_dataset(random_batch(network, 5, 2)).get(),
                       fit_options(trainer.model().description()));
  }

  ScratchFolder folder;
  const std::string path = folder.write("m.onnx", serialized(small_model()));
  const std::string saved = folder.path("saved.safetensors");
};

TEST_F(Personalise, CachedFeaturesChangeNoResult) {
  const std::string frozen =
      " type=conv2d filters=16 kernel_size=3 padding=same activation=relu trainable=false ";
  const std::string convolutions = cat("[a] input_shape=2:6:6", frozen, "[b]", frozen);
  const std::vector<std::pair<std::string, bool>> cases = {
      {backbone(), true},
      {backbone("train_from=second"), true},
      {backbone("trainable=true"), false},
      {backbone("[drop] type=dropout dropout_rate=0.5 [more] type=fully_connected unit=9 "
                "trainable=false"),
       true},
      {convolutions + "[flat] type=flatten [drop] type=dropout dropout_rate=0.5", true},
      {convolutions +
           "[norm] type=batch_normalization [skip] type=addition input_layers=norm,a flatten=true",
       true},
      {"[in] type=input input_shape=128 " +
           backbone("[both] type=concat axis=3 input_layers=in,net"),
       true},
      {"[in] type=input input_shape=128 [drop] type=dropout dropout_rate=0.5 " + backbone(), false},
      {"[in] type=input input_shape=128 normalization=true " + backbone(), true},
  };
  for (const auto& [layers, is_cached] : cases) {
    SCOPED_TRACE(layers);
    Model cached(described("keep_best=false", cat(layers, kHead)));
    Model plain(described("keep_best=false cache_features=false", cat(layers, kHead)));
    Trainer first(cached);
    Trainer second(plain);
    std::string log;
    set_log_sink([&](LogLevel /*level*/, const std::string& message) { log += message; });
    const EpochStats actual = fit(first).history.back();
    set_log_sink({});
    const EpochStats expected = fit(second).history.back();
    EXPECT_EQ(log.find("features once") != std::string::npos, is_cached);
    EXPECT_NEAR(actual.loss, expected.loss, 1e-5);
    EXPECT_NEAR(*actual.valid_loss, *expected.valid_loss, 1e-5);
    expect_close(outputs(cached), Array(outputs(plain)), 1e-5);
  }
}

TEST_F(Personalise, FeaturesThatExceedTheBudgetAreNotCached) {
  const std::string layers = cat(backbone("cut=first"), kHead);
  const int64_t budget = Model(described("", layers)).smallest_budget(Task::kTrain, 4);
  for (const int64_t spare : {0, 1 << 20}) {
    Model model(described(cat("memory_budget=", budget + spare), layers));
    Trainer trainer(model);
    std::string log;
    set_log_sink([&](LogLevel /*level*/, const std::string& message) { log += message; });
    trainer.fit(*memory_dataset(random_batch(model.network(), 400, 1)), nullptr,
                {.epochs = 2, .batch_size = 4});
    set_log_sink({});
    EXPECT_EQ(log.find("features once") == std::string::npos, spare == 0) << log;
  }
}

TEST_F(Personalise, ADeltaHoldsWhatTrainedAndFitsOnlyItsBase) {
  Model model(described("keep_best=false", cat(backbone("train=last"), kHead)));
  Trainer trainer(model);
  fit(trainer);
  trainer.save_delta(saved);
  const SafetensorsFile file{InputFile(saved)};
  EXPECT_THAT(file.tensors(),
              testing::ElementsAre(testing::Key("head.bias"), testing::Key("head.weight"),
                                   testing::Key("net.last.weight")));

  Model same(described("seed=5", cat(backbone(), kHead)));
  Trainer again(same);
  again.load(InputFile(saved));
  EXPECT_TRUE(same_bits(outputs(same), outputs(model)));
  // What the old delta changed stays in the new one, although it is frozen here.
  again.save_delta(saved);
  EXPECT_EQ(SafetensorsFile(InputFile(saved)).tensors().size(), 3);

  const std::string whole = folder.path("whole.safetensors");
  again.save(whole);
  Session session(same.description());
  session.load(InputFile(whole));
  EXPECT_THAT(error_of([&] { session.save_delta(whole); }),
              HasSubstr("would replace the weights that were loaded"));

  Model other(described("", cat(backbone(), kHead)));
  other.tensor("net.first.weight").data()[777] += 1e-3F;
  const Tensor before = outputs(other);
  EXPECT_THAT(error_of([&] { Trainer(other).load(InputFile(saved)); }),
              HasSubstr("another base model"));
  EXPECT_TRUE(same_bits(outputs(other), before));
}

TEST_F(Personalise, ANewClassKeepsTheOldLogitsAndSurvivesARestart) {
  const Description description =
      ini(cat("[model] loss=mse [optimizer] type=adam [train_set] classes=a,b,c ", backbone(),
              " [head] type=fully_connected unit=3"));
  Model model(description);
  Trainer trainer(model);
  fit(trainer);
  const Tensor before = outputs(model);
  trainer.add_class("d");
  EXPECT_THAT(trainer.class_names(), testing::ElementsAre("a", "b", "c", "d"));
  const Tensor after = outputs(model);
  EXPECT_TRUE(same_bits(after.slice(3, 0, 3).clone(), before));
  for (int64_t row = 0; row < 5; ++row) {
    const float* logits = after.data() + 4 * row;
    EXPECT_NEAR(logits[3], (logits[0] + logits[1] + logits[2]) / 3, 1e-6);
  }
  EXPECT_THAT(error_of([&] { trainer.add_class("b"); }), HasSubstr("already"));

  fit(trainer);
  trainer.save_delta(saved);
  Model restarted(description);
  Trainer second(restarted);
  second.load(InputFile(saved));
  EXPECT_TRUE(same_bits(outputs(restarted), outputs(model)));
  fit(second);
  EXPECT_EQ(second.class_names(), trainer.class_names());

  Model headless(described("", backbone("activation=softmax")));
  EXPECT_THAT(error_of([&] { Trainer(headless).add_class("e"); }), HasSubstr("fully_connected"));
}

TEST_F(Personalise, QuantisedWeightsHaveNoFloatCopy) {
  Model source(described("", backbone("activation=softmax")));
  export_onnx(Trainer(source), path, 4);
  EXPECT_LT(InputFile(path).size(), 128 * 160);
  Model model(described("", "[in] type=fully_connected input_shape=2 unit=128 " +
                                backbone("lora=first") + std::string(kHead)));
  const Plan& plan = model.plan(Task::kTrain, 4).last;
  for (const ScheduledValue& value : plan.schedule.values) EXPECT_LT(value.type.bytes(), 128 * 160);
  EXPECT_THAT(error_of([&] { Model(described("", backbone("train=first"))); }),
              HasSubstr("quantised"));
}

TEST_F(Personalise, RandomModelsSurviveARoundTrip) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Model model(random_model(seed));
    SCOPED_TRACE(format_ini(model.description()));
    const Batch batch = random_batch(model.network(), 3, seed);
    model.train_step(batch);
    export_onnx(Trainer(model), path);
    Model imported(ini("[model] threads=1 " + backbone()));
    const std::span<const Tensor> actual = imported.predict(batch);
    const std::span<const Tensor> expected = model.predict(batch);
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t k = 0; k < actual.size(); ++k)
      expect_close(actual[k].reshaped(expected[k].shape()), Array(expected[k]), 2e-5);
  }
}

}  // namespace
}  // namespace nntrainer::test
