#include "model/weights/bin_weights.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <limits>

#include "support/ini_text.h"
#include "support/random_model.h"
#include "support/reference.h"
#include "support/scratch_folder.h"

namespace nntrainer::test {
namespace {

std::vector<float> as_floats(const std::string& bytes) {
  std::vector<float> numbers(bytes.size() / sizeof(float));
  std::memcpy(numbers.data(), bytes.data(), numbers.size() * sizeof(float));
  return numbers;
}

std::string as_bytes(const std::vector<float>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(float)};
}

std::vector<float> counting(size_t count) {
  std::vector<float> numbers(count);
  for (size_t i = 0; i < count; ++i) numbers[i] = static_cast<float>(i);
  return numbers;
}

/// With the tolerance that the cases' README derives.
void expect_same(std::span<const float> found, std::span<const float> expected, const char* what) {
  ASSERT_EQ(found.size(), expected.size()) << what;
  for (size_t i = 0; i < found.size(); ++i)
    ASSERT_NEAR(found[i], expected[i], 1e-5 + 1e-4 * std::abs(expected[i])) << what << " " << i;
}

Batch read_records(const Model& model, const std::string& path) {
  const std::vector<float> records = as_floats(file_bytes(path));
  const int64_t samples = model.batch_size();
  const Batch batch = random_batch(model.network(), samples, 0);
  size_t next = 0;
  for (int64_t sample = 0; sample < samples; ++sample) {
    for (const std::vector<Tensor>* group : {&batch.inputs, &batch.labels}) {
      for (const Tensor& tensor : *group) {
        const int64_t size = tensor.count() / samples;
        for (int64_t i = 0; i < size; ++i) tensor.data()[sample * size + i] = records.at(next++);
      }
    }
  }
  EXPECT_EQ(next, records.size());
  return batch;
}

void check_case(const std::string& folder, const Checks& checks) {
  const ScratchFolder scratch;
  const std::string saved = scratch.path("saved.bin");
  Model model(read_ini(folder + "/model.ini"), checks);
  load_bin(model, InputFile(folder + "/weights.bin"));
  save_bin(model, saved);
  EXPECT_TRUE(file_bytes(folder + "/weights.bin").starts_with(file_bytes(saved)));

  const Batch batch = read_records(model, folder + "/data.dat");
  std::vector<float> outputs;
  for (const Tensor& y : model.predict(batch))
    outputs.insert(outputs.end(), y.data(), y.data() + y.count());
  expect_same(outputs, as_floats(file_bytes(folder + "/output.f32")), "output");
  if (!path_exists(folder + "/after.bin")) return;

  const std::vector<float> losses = {model.train_step(batch), model.train_step(batch),
                                     model.train_step(batch)};
  if (path_exists(folder + "/losses.txt")) {
    std::vector<float> expected;
    for (const std::string& line : split(trim(file_bytes(folder + "/losses.txt")), '\n'))
      expected.push_back(std::stof(line));
    expect_same(losses, expected, "loss");
  }
  const size_t weight_bytes = file_bytes(saved).size();
  save_bin(model, saved, 3);
  std::string ours = file_bytes(saved);
  const std::string theirs = file_bytes(folder + "/after.bin");
  // NNTrainer loses AdamW's moments.
  if (folder.ends_with("adamw_linear")) ours.erase(weight_bytes, 4 + 2 * weight_bytes);
  expect_same(as_floats(ours), as_floats(theirs), "weights and moments");
  EXPECT_EQ(ours.substr(weight_bytes, 4), theirs.substr(weight_bytes, 4));
  EXPECT_EQ(ours.substr(ours.size() - 8), theirs.substr(theirs.size() - 8));
}

TEST(NNTrainerCases, MatchInOutputsLossesWeightsAndMoments) {
  int cases = 0;
  for (const auto& entry : std::filesystem::directory_iterator("test/data/nntrainer-cases")) {
    if (!entry.is_directory()) continue;
    ++cases;
    for (const bool plain : {false, true}) {
      SCOPED_TRACE(cat(entry.path().string(), plain ? " on the plain path" : ""));
      EXPECT_EQ(error_of([&] { check_case(entry.path(), {.plain_path = plain, .poison = true}); }),
                "nothing thrown");
    }
  }
  EXPECT_EQ(cases, 29);
}

class BinWeights : public testing::Test {
 protected:
  static Model model_of(const std::string& layers, const std::string& optimizer = "type=adam") {
    return Model(ini(cat("[model] loss=mse threads=1 [optimizer] ", optimizer, " ", layers)));
  }
  std::optional<int64_t> load(Model& model, const std::string& bytes) const {
    return load_bin(model, InputFile(folder_.write("in.bin", bytes)));
  }
  std::string refusal(Model& model, const std::string& bytes) const {
    return error_of([&] { load(model, bytes); });
  }
  std::string save(Model& model, std::optional<int64_t> epoch = {}) const {
    save_bin(model, folder_.path("out.bin"), epoch);
    return file_bytes(folder_.path("out.bin"));
  }

  ScratchFolder folder_;
  const std::string two_layers_ =
      "[a] type=fully_connected input_shape=3 unit=3 [b] type=fully_connected unit=3";
};

TEST_F(BinWeights, TrainingResumesBitForBitOrNotAtAll) {
  for (const std::string optimizer :
       {"type=sgd", "type=adam", "type=adamw", "type=sgd momentum=0.9"}) {
    const std::string layers =
        two_layers_ + " lora_rank=1 [c] type=fully_connected unit=3 shared_from=a";
    Model first = model_of(layers, optimizer);
    Model second = model_of(layers, optimizer);
    const Batch batch = random_batch(first.network(), 2, 1);
    first.train_step(batch);
    const std::optional<int64_t> epoch = load(second, save(first, 5));
    EXPECT_EQ(save(second), save(first));
    ASSERT_EQ(epoch, optimizer.ends_with("0.9") ? std::nullopt : std::optional<int64_t>(5));
    if (!epoch) continue;
    first.train_step(batch);
    second.train_step(batch);
    EXPECT_EQ(save(second, 6), save(first, 6)) << optimizer;
  }
}

TEST_F(BinWeights, AFileFromFullTrainingLoadsForFineTuningAndInference) {
  Model full = model_of(two_layers_);
  full.train_step(random_batch(full.network(), 2, 1));
  Model tuned = model_of(two_layers_ + " trainable=false");
  Model inference(ini("[model] " + two_layers_));
  for (Model* model : {&tuned, &inference}) {
    EXPECT_EQ(load(*model, save(full, 1)), std::nullopt);
    EXPECT_EQ(save(*model), save(full));
    EXPECT_EQ(model->step(), 0);
  }
}

TEST_F(BinWeights, ARefusedFileChangesNothing) {
  Model model = model_of(two_layers_);
  const std::string before = save(model, 0);
  const std::string good = as_bytes(counting(24));
  const std::string nan = as_bytes({std::numeric_limits<float>::quiet_NaN()});
  const std::string counters(8, '\0');
  const std::vector<std::pair<std::string, std::string>> files = {
      {"", "has 0 bytes, but this model's 24 weights take 96"},
      {good.substr(1), "has 95 bytes"},
      {good + "abcd", "has 100 bytes"},
      {good + "adam1234", "has 104 bytes"},
      {good + "adam" + good + counters, "has 204 bytes"},
      {good + "xxxx" + good + good + counters, "tag adam"},
      {good.substr(4) + nan, "b.bias holds nan"},
      {good + "adam" + nan + good.substr(4) + good + counters, "a moment of a.weight holds nan"},
      {good + "adam" + good + good.substr(4) + as_bytes({-1}) + counters, "negative"},
  };
  for (const auto& [bytes, cause] : files) {
    EXPECT_NE(refusal(model, bytes).find(cause), std::string::npos) << refusal(model, bytes);
    EXPECT_EQ(save(model, 0), before);
  }
  model.tensor("b.bias").data()[0] = std::numeric_limits<float>::infinity();
  EXPECT_THROW(save(model), Error);
  EXPECT_EQ(file_bytes(folder_.path("out.bin")), before);
}

TEST_F(BinWeights, TensorsLargerThanTheBufferKeepTheirOrder) {
  constexpr int64_t kInputs = 3;
  constexpr int64_t kUnits = 150;
  Model model =
      model_of(cat("[g] type=gru input_shape=1:1:", kInputs, " unit=", kUnits,
                   " disable_bias=true [c] type=conv2d filters=1 kernel_size=300 padding=same"));
  const std::string bytes = as_bytes(counting((kInputs + kUnits) * 3 * kUnits + 300 * 300 + 1));
  load(model, bytes);
  EXPECT_EQ(save(model), bytes);
  // The file has rows of the gates z, r and n; PyTorch has columns of r, z and n.
  const Parameter& recurrent = model.network().parameters[1];
  const Array torch(recurrent.torch_view(model.tensor(recurrent.name)));
  constexpr int64_t kLastRow = (kInputs + kUnits - 1) * 3 * kUnits;
  EXPECT_EQ((torch[{0, kUnits - 1}]), kLastRow + kUnits);
  EXPECT_EQ((torch[{kUnits, kUnits - 1}]), kLastRow);
}

TEST_F(BinWeights, SharedWeightsStandAtTheirLastUserUnlessFrozen) {
  for (const bool frozen : {false, true}) {
    Model model = model_of(
        cat("[a] type=fully_connected input_shape=1 unit=1 trainable=", frozen ? "false" : "true",
            " [b] type=fully_connected unit=1 [c] type=fully_connected unit=1 shared_from=a"));
    load(model, as_bytes(counting(4)));
    EXPECT_EQ(*model.tensor("a.weight").data(), frozen ? 0 : 2);
  }
}

TEST_F(BinWeights, WeightsThatDependOnNNTrainersBugsAreNeverMisread) {
  const std::string standardized = "[x] type=input input_shape=9 standardization=true ";
  const std::string head = " [y] type=fully_connected unit=1";
  Model unstated = model_of(standardized + head);
  Model stated = model_of(standardized + "standardization_scale=3" + head);
  EXPECT_NE(refusal(unstated, as_bytes(counting(10))).find("the factor 3,"), std::string::npos);
  EXPECT_THROW(save(unstated), Error);
  EXPECT_EQ(refusal(stated, as_bytes(counting(10))), "nothing thrown");

  Model unbiased =
      model_of("[c] type=conv1d input_shape=1:1:4 filters=2 kernel_size=1 disable_bias=true");
  EXPECT_NE(refusal(unbiased, as_bytes({1, 2, 3, 4})).find("disable_bias"), std::string::npos);
  load(unbiased, as_bytes({1, 2, 0, 0}));
  EXPECT_EQ(save(unbiased), as_bytes({1, 2, 0, 0}));
}

}  // namespace
}  // namespace nntrainer::test
