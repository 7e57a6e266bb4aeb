#include "model/training/trainer.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "data/samples/permutation.h"
#include "support/ini_text.h"
#include "support/reference.h"
#include "support/scratch_folder.h"

namespace nntrainer::test {
namespace {

using testing::HasSubstr;

constexpr int64_t kSamples = 22;

Model small_model(const std::string& settings = "threads=1", const std::string& more = "") {
  return Model(
      ini(cat("[model] loss=cross ", settings, " [optimizer] learning_rate=0.05 ", more,
              " [a] type=fully_connected input_shape=3 unit=6 [n] type=batch_normalization",
              " [d] type=dropout dropout_rate=0.2",
              " [b] type=fully_connected unit=2 activation=softmax")));
}

Batch small_samples() {
  const Tensor x = random_tensor({kSamples, 3}, 1);
  const Tensor classes = Tensor::zeros({kSamples}, DType::kI32);
  for (int64_t k = 0; k < kSamples; ++k) classes.data<int32_t>()[k] = x.data()[3 * k] > 0 ? 1 : 0;
  return {{x}, {classes}};
}

std::shared_ptr<Dataset> small_generator(int64_t& calls) {
  return generator_dataset(
      {{{"x", DType::kF32, {3}}}, {{"y", DType::kI32}}},
      [&calls, samples = memory_dataset(small_samples())](SampleBuffers sample) {
        return !samples->read(calls++ % kSamples, sample);
      });
}

std::string weights_of(Model& model) {
  std::string all;
  for (const TensorSource& view : parameter_views(model))
    view.stream([&](const void* bytes, int64_t count) {
      all.append(static_cast<const char*>(bytes), count);
    });
  return all;
}

std::string trained_weights(Model model) {
  Trainer(model).fit(*memory_dataset(small_samples()), nullptr, {.epochs = 3, .batch_size = 4});
  return weights_of(model);
}

TEST(Permutation, VisitsEachIndexOnce) {
  for (const int64_t size : {1, 2, 3, 255, 256, 257, 1025}) {
    const Permutation order(size, Random(size));
    std::vector<int> visits(size);
    for (int64_t position = 0; position < size; ++position) ++visits.at(order[position]);
    EXPECT_THAT(visits, testing::Each(1)) << size;
  }
}

TEST(Permutation, MakesEachOrderAboutAsOften) {
  std::map<int64_t, int> counts;
  for (int seed = 0; seed < 1200; ++seed) {
    const Permutation order(3, Random(seed));
    ++counts[3 * order[0] + order[1]];
  }
  EXPECT_EQ(counts.size(), 6U);
  // Four deviations of a binomial count, sqrt(1200 / 6 * 5 / 6).
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 200, 52) << order;
}

TEST(Trainer, TwoModelsInTwoThreadsTrainAsTheyDoAlone) {
  const std::string alone = trained_weights(small_model());
  auto other =
      std::async(std::launch::async, [] { return trained_weights(small_model("threads=2")); });
  EXPECT_TRUE(trained_weights(small_model("threads=3")) == alone);
  EXPECT_TRUE(other.get() == alone);
}

TEST(Trainer, AGeneratorIsCalledOnceForEachSampleAndNotShuffled) {
  int64_t calls = 0;
  Model model = small_model();
  Trainer(model).fit(*small_generator(calls), nullptr, {.epochs = 3, .batch_size = 4});
  EXPECT_EQ(calls, 3 * kSamples);
  EXPECT_TRUE(weights_of(model) ==
              trained_weights(small_model("threads=1", "[train_set] shuffle=false")));
}

TEST(Trainer, ARunCancelledAtAnyStepResumesExactly) {
  for (const bool streamed : {false, true}) {
    const ScratchFolder folder;
    FitOptions options{.epochs = 3, .batch_size = 4, .checkpoint = folder.path("c")};
    std::string weights;
    int runs = 0;
    for (Ending ending = Ending::kCancelled; ending == Ending::kCancelled; ++runs) {
      int64_t calls = 0;
      const auto samples = streamed ? small_generator(calls) : memory_dataset(small_samples());
      Model model = small_model();
      Trainer trainer(model);
      // The last step of an epoch then leaves a validation to be made up for.
      options.on_step = [&](const Progress& progress) {
        if (progress.step % 3 == 0) trainer.cancel();
      };
      ending = trainer.fit(*samples, memory_dataset(small_samples()).get(), options).ending;
      weights = weights_of(model);
    }
    EXPECT_EQ(runs, 7);
    EXPECT_TRUE(weights == trained_weights(small_model(
                               "threads=1", streamed ? "[train_set] shuffle=false" : "")));
  }
}

TEST(Trainer, AnotherThreadCancelsOneCallOnly) {
  Model model = small_model();
  Trainer trainer(model);
  const auto samples = memory_dataset(small_samples());
  std::thread canceller([&] { trainer.cancel(); });
  EXPECT_EQ(trainer.fit(*samples, nullptr, {.epochs = 1 << 30, .batch_size = 4}).ending,
            Ending::kCancelled);
  canceller.join();
  EXPECT_EQ(trainer.evaluate(*samples).value().samples, kSamples);
}

TEST(Trainer, ACancelBeforeTheFirstStepReplacesNoWeights) {
  const ScratchFolder folder;
  const std::string path = folder.write("w.safetensors", "earlier");
  Model model = small_model();
  Trainer trainer(model);
  trainer.cancel();
  EXPECT_FALSE(
      trainer.fit(*memory_dataset(small_samples()), nullptr, {.batch_size = 4, .save = path})
          .saved);
  EXPECT_EQ(file_bytes(path), "earlier");
}

TEST(Trainer, AStepAllocatesNothing) {
  const auto allocations = [](int64_t samples) {
    Model model = small_model("threads=1", "[train_set] mean=1");
    const auto data =
        memory_dataset({{random_tensor({samples, 3}, 1)}, {Tensor::zeros({samples})}});
    Trainer trainer(model);
    trainer.fit(*data, nullptr, {.batch_size = 4});
    return count_allocations([&] { trainer.fit(*data, nullptr, {.batch_size = 4}); });
  };
  EXPECT_EQ(allocations(8), allocations(80));
}

TEST(Trainer, DivergingLeavesFiniteWeightsOrTheBest) {
  for (const bool keep_best : {false, true}) {
    Model model(
        ini("[model] loss=mse [optimizer] type=sgd learning_rate=1e4 [a] type=fully_connected "
            "input_shape=3 unit=1"));
    const std::string before = weights_of(model);
    const auto samples = memory_dataset(small_samples());
    EXPECT_THAT(error_of([&] {
                  Trainer(model).fit(*samples, samples.get(),
                                     {.epochs = 9, .keep_best = keep_best});
                }),
                HasSubstr("diverged"));
    EXPECT_FALSE(find_non_finite(model.tensor("a.weight").data(), 3));
    EXPECT_EQ(weights_of(model) == before, keep_best);
  }
}

TEST(Trainer, PredictsAnyNumberOfSamplesWithTheStoredScaling) {
  const ScratchFolder folder;
  const std::string layers = " [a] type=fully_connected input_shape=3 unit=1";
  Model source(ini("[model] loss=mse [optimizer] type=sgd [train_set] mean=1,2,3 std=2" + layers));
  Trainer first(source);
  first.train_step(*memory_dataset(small_samples()));
  first.metadata()["owner"] = "an app";
  first.save(folder.path("w.safetensors"));

  Model model(ini("[model] batch_size=5" + layers));
  Trainer trainer(model);
  trainer.load(InputFile(folder.path("w.safetensors")));
  EXPECT_EQ(trainer.metadata().at("owner"), "an app");
  const Tensor x = small_samples().inputs[0];
  const float* weight = model.tensor("a.weight").data();
  const auto check = [&](int64_t start, std::span<const Tensor> outputs) {
    for (int64_t k = 0; k < outputs[0].count(); ++k) {
      double expected = *model.tensor("a.bias").data();
      for (int i = 0; i < 3; ++i)
        expected += weight[i] * (x.data()[3 * (start + k) + i] - (i + 1.0)) / 2;
      EXPECT_NEAR(outputs[0].data()[k], expected, 1e-5);
    }
  };
  EXPECT_EQ(trainer.predict(*memory_dataset({{x}}), check), kSamples);
}

TEST(Weights, NoChangedByteLoadsOtherNumbersOrHarmsTheModel) {
  const ScratchFolder folder;
  const std::string layers = " [a] type=fully_connected input_shape=3 unit=2";
  Model source(ini("[model] seed=1" + layers));
  save_weights(source, folder.path("w.safetensors"));
  const std::string good = file_bytes(folder.path("w.safetensors"));
  const Descriptor file(open(folder.path("w.safetensors").c_str(), O_RDWR));
  for (int64_t at = 0; at < static_cast<int64_t>(good.size()); ++at) {
    Model model(ini("[model] seed=2" + layers));
    const std::string before = weights_of(model);
    const char changed = static_cast<char>(good[at] ^ 1 << at % 8);
    ASSERT_EQ(pwrite(file.get(), &changed, 1, at), 1);
    const bool loaded = error_of([&] { load_weights(model, InputFile(file.get(), 0, -1, "w")); }) ==
                        "nothing thrown";
    EXPECT_TRUE(weights_of(model) == (loaded ? weights_of(source) : before)) << at;
    ASSERT_EQ(pwrite(file.get(), &good[at], 1, at), 1);
  }
}

TEST(Weights, LargeStridedTensorsStreamInPieces) {
  const ScratchFolder folder;
  const Tensor view = random_tensor({300, 250, 2}, 1).permuted({2, 1, 0});
  write_safetensors(folder.path("w"), {TensorSource::of("t", view)}, {});
  const SafetensorsFile file{InputFile(folder.path("w"))};
  file.verify();
  const Tensor dense = view.clone();
  EXPECT_TRUE(file_bytes(folder.path("w"))
                  .ends_with({reinterpret_cast<const char*>(dense.raw()), dense.bytes()}));
  const Tensor target = Tensor::zeros({250, 2, 300}).permuted({1, 0, 2});
  file.tensors().at("t").read_into(target);
  EXPECT_TRUE(same_bits(target.clone(), dense));
}

}  // namespace
}  // namespace nntrainer::test
