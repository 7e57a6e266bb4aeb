// Through the C API, no default loses data or gives a wrong answer.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <filesystem>

#include "api/support.h"
#include "onnx/small_model.h"

namespace nntrainer::test {
namespace {

class Safety : public testing::Test {
 protected:
  int fit(ml_train_model_h model, const nntrainer_samples_s* valid = nullptr) const {
    return nntrainer_model_fit(model, &data.samples, valid, nullptr, nullptr);
  }

  int predict(ml_train_model_h model) {
    const nntrainer_output_s output{answers.data(), answers.size()};
    return nntrainer_model_predict(model, &data.samples, &output, 1);
  }

  static void set(ml_train_model_h model, const char* section, const char* key,
                  const std::string& value) {
    ASSERT_OK(nntrainer_model_set(model, section, key, value.c_str()));
  }

  int save(ml_train_model_h model, nntrainer_save_e what = NNTRAINER_SAVE_WEIGHTS) const {
    return nntrainer_model_save_weights(model, weights.c_str(), what);
  }

  int load(ml_train_model_h model, bool partial = false) const {
    return nntrainer_model_load_weights(model, weights.c_str(), partial);
  }

  ScratchFolder folder;
  std::string weights = folder.path("w.safetensors");
  LinearSamples data;
  std::vector<float> answers = std::vector<float>(2 * LinearSamples::kCount);
};

TEST_F(Safety, NoOutputReplacesAFileInUse) {
  const std::string records(5 * sizeof(float), '\0');
  const std::string samples = folder.write("x.bin", records);
  std::filesystem::create_symlink(samples, folder.path("link.bin"));
  const ScopedModel model(kLinearIni);
  set(model, "train_set", "path", samples);
  EXPECT_REFUSED(
      nntrainer_model_save_weights(model, folder.path("link.bin").c_str(), NNTRAINER_SAVE_WEIGHTS),
      "would replace the samples");
  EXPECT_REFUSED(ml_train_model_save(model, samples.c_str(), ML_TRAIN_MODEL_FORMAT_ONNX),
                 "would replace the samples");
  set(model, "model", "save", weights);
  set(model, "model", "save_delta", weights);
  EXPECT_REFUSED(fit(model), "would replace the file of save");
  EXPECT_EQ(file_bytes(samples), records);
}

TEST_F(Safety, WhatCannotBeKeptIsRefused) {
  const ScopedModel model(kLinearIni);
  set(model, "model", "save_best_path", weights);
  EXPECT_REFUSED(fit(model), "needs validation samples");
  set(model, "train_set", "standardize", "true");
  ASSERT_OK(fit(model, &data.samples));
  EXPECT_REFUSED(
      ml_train_model_save(model, folder.path("w.bin").c_str(), ML_TRAIN_MODEL_FORMAT_BIN),
      "no room");
  EXPECT_REFUSED(nntrainer_model_add_class(model, "caf\xe9"), "UTF-8");
}

TEST_F(Safety, AnInterruptedRunKeepsTheOldResultAndItsOwnWork) {
  folder.write("w.safetensors", "earlier");
  const ScopedModel model(kLinearIni);
  set(model, "model", "save", weights);
  const auto cancel = [](const nntrainer_progress_s*, void* handle) {
    nntrainer_model_cancel(handle);
  };
  EXPECT_EQ(nntrainer_model_fit(model, &data.samples, nullptr, cancel, model.handle),
            NNTRAINER_ERROR_CANCELLED);
  EXPECT_EQ(file_bytes(weights), "earlier");
  weights = folder.path("w.interrupted.safetensors");
  const ScopedModel other(kLinearIni);
  ASSERT_OK(load(other));
  EXPECT_EQ(other.tensor(), model.tensor());
}

TEST_F(Safety, NeitherTheStartNorSkippedTensorsAnswer) {
  const ScopedModel first(kLinearIni);
  set(first, "model", "save", weights);
  ASSERT_OK(fit(first));
  const ScopedModel second(kLinearIni);
  set(second, "model", "save", weights);
  EXPECT_REFUSED(predict(second), "load the one that you mean");
  ASSERT_OK(load(second));
  EXPECT_OK(predict(second));

  const ScopedModel deeper(cat(kLinearIni, "[more]\ntype = fully_connected\nunit = 2"));
  ASSERT_OK(load(deeper, true));
  EXPECT_REFUSED(predict(deeper), "more.weight");
  ASSERT_OK(fit(deeper));
  EXPECT_OK(predict(deeper));
}

TEST_F(Safety, ACheckpointIsNotResumedOverOtherWeights) {
  const ScopedModel model(kLinearIni);
  set(model, "model", "checkpoint", folder.path("run"));
  ASSERT_OK(fit(model));
  set(model, "model", "epochs", "2");
  ASSERT_OK(fit(model));
  const std::vector<float> other(6, 1);
  ASSERT_OK(nntrainer_model_set_tensor(model, "fc.weight", other.data(), other.size()));
  EXPECT_REFUSED(fit(model), "started from other weights");
  EXPECT_EQ(model.tensor(), other);
}

TEST_F(Safety, ABackboneThatWasWrittenIntoNoLongerAnswers) {
  const std::string bytes = serialized(small_model());
  const std::string path = folder.write("net.onnx", bytes);
  // So that the write is seen however coarse the file system's clock is.
  std::filesystem::last_write_time(path,
                                   std::filesystem::last_write_time(path) - std::chrono::hours(1));
  const ScopedModel model(cat("[model]\n[net]\nbackbone = ", path));
  const std::vector<float> x(128, 1);
  const nntrainer_array_s input{x.data(), x.size(), NNTRAINER_FLOAT32, 0, nullptr};
  const nntrainer_samples_s sample{1, &input, 1, nullptr, 0};
  const nntrainer_output_s output{answers.data(), 4};
  ASSERT_OK(nntrainer_model_predict(model, &sample, &output, 1));
  const Descriptor file(open(path.c_str(), O_WRONLY));
  ASSERT_EQ(pwrite(file.get(), "1234", 4, std::ssize(bytes) / 2), 4);
  EXPECT_EQ(nntrainer_model_predict(model, &sample, &output, 1), ML_ERROR_UNKNOWN);
  EXPECT_THAT(nntrainer_last_error(), testing::HasSubstr("was written into"));
}

TEST_F(Safety, StoredWeightsKeepTheirMeaning) {
  const std::string adapted = cat(kLinearIni, "lora_rank = 1\n");
  const ScopedModel model(adapted + "lora_alpha = 2");
  ASSERT_OK(fit(model));
  ASSERT_OK(save(model, NNTRAINER_SAVE_DELTA));
  EXPECT_REFUSED(load(ScopedModel(adapted), true), "lora_alpha = 2");
  set(model, "train_set", "mean", "1");
  EXPECT_REFUSED(fit(model), "what the weights were trained with");
  EXPECT_REFUSED(nntrainer_model_train_step(model, &data.samples, nullptr), "mean");
}

TEST_F(Safety, ColumnsAreFoundByTheirNames) {
  const ScopedModel model(kLinearIni);
  std::array<size_t, 4> order{};
  size_t used = 0;
  const auto match = [&](ml_train_model_h self, const char* const* names, size_t count,
                         bool training = false, nntrainer_list_e list = NNTRAINER_LIST_INPUTS) {
    return nntrainer_model_match_columns(self, list, names, count, training, order.data(), &used);
  };
  const std::array trained = {"a", "b", "c"};
  ASSERT_OK(match(model, trained.data(), 3, true));
  ASSERT_OK(fit(model));
  ASSERT_OK(save(model));
  const ScopedModel loaded(kLinearIni);
  ASSERT_OK(load(loaded));
  const std::array given = {"C", "id", "a", "b"};
  ASSERT_OK(match(loaded, given.data(), 4));
  EXPECT_THAT(std::span(order).first(used), testing::ElementsAre(2, 3, 0));
  EXPECT_REFUSED(match(loaded, given.data(), 3), "no column b");
  EXPECT_INVALID(match(loaded, nullptr, 3));
  EXPECT_INVALID(match(loaded, given.data(), 4, false, NNTRAINER_LIST_TENSORS));
}

TEST_F(Safety, StandardizeKeepsTheDigitsOfDoublesAndTheUnitsOfLabels) {
  std::vector<double> far(data.x.begin(), data.x.end());
  for (double& x : far) x += 1.7e9;
  data.input = {far.data(), far.size(), NNTRAINER_FLOAT64, 0, nullptr};
  for (float& y : data.y) y = 3e5F + 1e4F * y;
  const ScopedModel model(kLinearIni);
  set(model, "train_set", "standardize", "true");
  set(model, "model", "epochs", "300");
  ASSERT_OK(fit(model));
  ASSERT_OK(predict(model));
  // The labels are linear in the inputs, so only a thousandth of their spread is left to allow.
  EXPECT_THAT(answers, testing::Pointwise(testing::FloatNear(10), data.y));
}

TEST_F(Safety, ARunThatFailsAtItsFirstStepLeavesTheChoiceOfPreprocessing) {
  for (float& x : data.x) x *= 1e30F;
  const ScopedModel model(kLinearIni);
  EXPECT_EQ(fit(model), ML_ERROR_UNKNOWN);
  set(model, "train_set", "standardize", "true");
  EXPECT_OK(fit(model));
}

TEST_F(Safety, ARequestIsNotIgnored) {
  const ScopedModel model(kLinearIni);
  EXPECT_REFUSED(nntrainer_model_set(model, "fc", "engine", "gpu"), "engine");
  set(model, "train_set", "valid_split", "0.2");
  EXPECT_REFUSED(fit(model, &data.samples), "valid_split");
}

TEST_F(Safety, AModelWhoseUpdateOverflowedRefusesUseUntilItIsLoaded) {
  const ScopedModel model(kLinearIni);
  const std::vector<float> zeros(6);
  ASSERT_OK(nntrainer_model_set_tensor(model, "fc.weight", zeros.data(), zeros.size()));
  ASSERT_OK(save(model));
  set(model, "optimizer", "learning_rate", "1e9");
  data.x[0] = 1e36F;  // the loss stays finite, and the update does not
  EXPECT_EQ(nntrainer_model_train_step(model, &data.samples, nullptr), ML_ERROR_UNKNOWN);
  EXPECT_REFUSED(predict(model), "half changed");
  EXPECT_REFUSED(save(model), "half changed");
  ASSERT_OK(load(model));
  data.y[0] = 1e30F;  // now the loss overflows, before any update
  EXPECT_EQ(nntrainer_model_train_step(model, &data.samples, nullptr), ML_ERROR_UNKNOWN);
  EXPECT_OK(predict(model));
  EXPECT_EQ(model.tensor(), zeros);
}

}  // namespace
}  // namespace nntrainer::test
