// Use and misuse of each function of nntrainer-extensions.h.

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cmath>
#include <functional>
#include <thread>

#include "api/support.h"
#include "base/system/file.h"
#include "support/scratch_folder.h"

namespace nntrainer::test {
namespace {

using Follower = std::function<void(const nntrainer_progress_s&)>;

constexpr const char* kClassifierIni = R"(
[model]
loss = cross
batch_size = 4
threads = 1
[optimizer]
type = adam
learning_rate = 0.05
[frozen]
type = batch_normalization
input_shape = 3
trainable = false
[norm]
type = batch_normalization
momentum = 0.5
[fc]
type = fully_connected
unit = 2
activation = softmax
)";

int fit(ml_train_model_h model, const nntrainer_samples_s* train, Follower follower = {},
        const nntrainer_samples_s* valid = nullptr) {
  const auto call = [](const nntrainer_progress_s* progress, void* context) {
    (*static_cast<Follower*>(context))(*progress);
  };
  return nntrainer_model_fit(model, train, valid, follower ? +call : nullptr, &follower);
}

std::string list(ml_train_model_h model, nntrainer_list_e which) {
  size_t count = 0;
  EXPECT_OK(nntrainer_model_count(model, which, &count));
  std::string text;
  nntrainer_entry_s entry{};
  for (size_t k = 0; k < count; ++k) {
    EXPECT_OK(nntrainer_model_describe(model, which, k, &entry));
    text += cat(k > 0 ? " " : "", entry.name);
    for (int axis = 0; axis < entry.rank; ++axis) text += cat(":", entry.shape[axis]);
  }
  EXPECT_INVALID(nntrainer_model_describe(model, which, count, &entry));
  return text;
}

int64_t epoch_of(ml_train_model_h model) {
  int64_t epoch = -1;
  EXPECT_OK(nntrainer_model_get_epoch(model, &epoch));
  return epoch;
}

TEST(Extensions, PredictsAnyNumberOfSamplesWithNoOptimizer) {
  const ScopedModel model(
      "[model]\nbatch_size=4\n[fc]\ntype=fully_connected\ninput_shape=3\nunit=2");
  const std::vector<float> weight = {1, -1, 0, 0, 0, 2};
  const std::vector<float> bias = {0, 1};
  ASSERT_OK(nntrainer_model_set_tensor(model, "fc.weight", weight.data(), 6));
  ASSERT_OK(nntrainer_model_set_tensor(model, "fc.bias", bias.data(), 2));
  const LinearSamples data;
  nntrainer_entry_s entry{};
  ASSERT_OK(nntrainer_model_describe_prediction(model, &data.samples, 0, &entry));
  EXPECT_EQ(std::vector(entry.shape, entry.shape + entry.rank),
            (std::vector<int64_t>{10, 1, 1, 2}));
  EXPECT_INVALID(nntrainer_model_describe_prediction(model, &data.samples, 1, &entry));

  std::vector<float> y(21, 99);
  for (const size_t count : {19, 21}) {
    const nntrainer_output_s wrong{y.data(), count};
    EXPECT_REFUSED(nntrainer_model_predict(model, &data.samples, &wrong, 1), "samples give 20");
    EXPECT_EQ(y[count - count / 21], 99);
  }
  const nntrainer_output_s output{y.data(), 20};
  EXPECT_INVALID(nntrainer_model_predict(model, &data.samples, &output, 0));
  ASSERT_OK(nntrainer_model_predict(model, &data.samples, &output, 1));
  for (size_t k = 0; k < 20; ++k) EXPECT_NEAR(y[k], data.y[k], 1e-6);
  EXPECT_INVALID(fit(model, &data.samples));
}

TEST(Extensions, CountsTheWindowsThatRowsMake) {
  const ScopedModel model(
      "[model]\n[train_set]\nwindow=4\nwindow_stride=3\n[x]\ntype=input\ninput_shape=4:3");
  const LinearSamples data;
  nntrainer_entry_s entry{};
  ASSERT_OK(nntrainer_model_describe_prediction(model, &data.samples, 0, &entry));
  EXPECT_EQ(entry.shape[0], 3);
  std::vector<float> y(36);
  const nntrainer_output_s output{y.data(), y.size()};
  ASSERT_OK(nntrainer_model_predict(model, &data.samples, &output, 1));
  EXPECT_EQ(y.back(), data.x.back());
}

TEST(Extensions, AStepAndAScoreFollowTheFormulas) {
  const ScopedModel model(kLinearIni);
  const LinearSamples data;
  const std::vector<float> zeros(6);
  ASSERT_OK(nntrainer_model_set_tensor(model, "fc.weight", zeros.data(), 6));
  double expected_loss = 0;
  std::vector<double> expected(6);
  for (size_t k = 0; k < 20; ++k) {
    expected_loss += data.y[k] * data.y[k] / 20;
    for (size_t i = 0; i < 3; ++i)
      expected[k % 2 * 3 + i] += 0.1 * 2 * data.y[k] * data.x[k / 2 * 3 + i] / 20;
  }
  nntrainer_score_s score{};
  ASSERT_OK(nntrainer_model_evaluate(model, &data.samples, &score));
  EXPECT_EQ(score.samples, 10);
  EXPECT_NEAR(score.loss, expected_loss, 1e-6);
  EXPECT_TRUE(std::isnan(score.accuracy));
  float loss = 0;
  ASSERT_OK(nntrainer_model_train_step(model, &data.samples, &loss));
  EXPECT_NEAR(loss, expected_loss, 1e-6);
  for (size_t k = 0; k < 6; ++k) EXPECT_NEAR(model.tensor()[k], expected[k], 1e-6);
  EXPECT_OK(nntrainer_model_train_step(model, &data.samples, nullptr));
}

TEST(Extensions, FitsClassNumbersAndReportsProgress) {
  const ScopedModel model(kClassifierIni);
  LinearSamples data;
  std::vector<int32_t> classes;
  classes.reserve(10);
  for (size_t k = 0; k < 10; ++k) classes.push_back(data.x[3 * k] > 0 ? 1 : 0);
  data.label = {classes.data(), classes.size(), NNTRAINER_INT32, 0, nullptr};
  ASSERT_OK(nntrainer_model_set(model, "model", "epochs", "40"));
  ASSERT_OK(nntrainer_model_set(model, "norm", "trainable", "false"));
  std::vector<nntrainer_progress_s> seen;
  ASSERT_OK(
      fit(model, &data.samples, [&](const auto& now) { seen.push_back(now); }, &data.samples));
  ASSERT_EQ(seen.size(), 160U);
  EXPECT_EQ(cat(seen[1].epoch, " ", seen[1].step, " ", seen[1].samples, " ", seen[1].epoch_samples),
            "1 2 8 10");
  EXPECT_TRUE(!seen[2].epoch_done && std::isnan(seen[2].valid_loss) && seen[3].epoch_done);
  EXPECT_EQ(cat(seen.back().epoch, " ", seen.back().epochs, " ", seen.back().step), "40 40 120");
  EXPECT_GE(seen.back().valid_accuracy, 0.9);
  EXPECT_EQ(epoch_of(model), 40);

  nntrainer_score_s score{};
  EXPECT_REFUSED(nntrainer_model_evaluate(model, nullptr, &score), "no test or validation");
  ml_train_dataset_h dataset = nullptr;
  ASSERT_OK(ml_train_dataset_create(&dataset));
  for (const auto mode : {ML_TRAIN_DATASET_MODE_TRAIN, ML_TRAIN_DATASET_MODE_VALID})
    ASSERT_OK(nntrainer_dataset_add_memory(dataset, mode, &data.samples));
  ASSERT_OK(ml_train_model_set_dataset(model, dataset));
  ASSERT_OK(nntrainer_model_evaluate(model, nullptr, &score));
  EXPECT_EQ(score.accuracy, seen.back().valid_accuracy);
  ASSERT_OK(ml_train_model_run(model, "epochs=41", "continue_train=true", nullptr));
  EXPECT_EQ(epoch_of(model), 41);
}

TEST(Extensions, ListsAndChangesTensorsByName) {
  const ScopedModel model(kClassifierIni);
  EXPECT_EQ(list(model, NNTRAINER_LIST_INPUTS), "frozen:1:1:3");
  EXPECT_EQ(list(model, NNTRAINER_LIST_LABELS), "fc:1:1:2");
  EXPECT_EQ(list(model, NNTRAINER_LIST_OUTPUTS), "fc:1:1:2");
  EXPECT_EQ(list(model, NNTRAINER_LIST_CLASSES), "");
  const std::string trained =
      "norm.running_mean:3 norm.running_var:3 norm.weight:3 norm.bias:3 fc.weight:2:3 fc.bias:2";
  EXPECT_EQ(list(model, NNTRAINER_LIST_TRAINED), trained);
  EXPECT_EQ(list(model, NNTRAINER_LIST_TENSORS),
            "frozen.running_mean:3 frozen.running_var:3 frozen.weight:3 frozen.bias:3 " + trained);
  ASSERT_OK(nntrainer_model_set(model, "NORM", "trainable", "false"));
  EXPECT_EQ(list(model, NNTRAINER_LIST_TRAINED), "fc.weight:2:3 fc.bias:2");

  const std::vector<float> before = model.tensor();
  std::vector<float> values = {1, 2, 3, 4, 5, INFINITY};
  EXPECT_REFUSED(nntrainer_model_set_tensor(model, "fc.weight", values.data(), 6), "not finite");
  EXPECT_REFUSED(nntrainer_model_set_tensor(model, "fc.weight", values.data(), 5), "has 6");
  EXPECT_REFUSED(nntrainer_model_get_tensor(model, "fc.weight", values.data(), 5), "has 6");
  EXPECT_REFUSED(nntrainer_model_get_tensor(model, "fc.wieght", values.data(), 6), "fc.weight");
  EXPECT_EQ(model.tensor(), before);
}

TEST(Extensions, SetsKeysOfAnySection) {
  const ScopedModel model(kLinearIni, false);
  const LinearSamples data;
  ASSERT_OK(nntrainer_model_set(model, "fc", "disable_bias", "true"));
  ASSERT_OK(nntrainer_model_compile(model));
  EXPECT_INVALID(nntrainer_model_compile(model));
  EXPECT_EQ(list(model, NNTRAINER_LIST_TENSORS), "fc.weight:2:3");
  const std::vector<float> before = model.tensor();
  EXPECT_INVALID(nntrainer_model_set(model, "fc", "disable_bias", nullptr));
  EXPECT_REFUSED(nntrainer_model_set(model, "fx", "unit", "2"), "no layer fx");
  EXPECT_REFUSED(nntrainer_model_set(model, "model", "epoch", nullptr), "epochs");
  EXPECT_INVALID(nntrainer_model_set(model, "valid_set", "shuffle", "false"));
  ASSERT_OK(nntrainer_model_set(model, "LearningRateScheduler", "learning_rate", "0"));
  ASSERT_OK(nntrainer_model_set(model, "train_set", "shuffle", "false"));
  EXPECT_INVALID(nntrainer_model_set_threads(model, -1));
  ASSERT_OK(nntrainer_model_set_threads(model, 2));
  ASSERT_OK(nntrainer_model_set_memory_budget(model, 1));
  EXPECT_EQ(fit(model, &data.samples), ML_ERROR_OUT_OF_MEMORY);
  ASSERT_OK(nntrainer_model_set_memory_budget(model, 0));
  ASSERT_OK(fit(model, &data.samples));
  EXPECT_EQ(model.tensor(), before);
}

TEST(Extensions, RefusesSamplesThatDoNotFit) {
  const ScopedModel model(kLinearIni);
  const std::vector<float> before = model.tensor();
  const std::vector<int64_t> transposed = {3, 10};
  const std::vector<std::function<void(LinearSamples&)>> faults = {
      [](LinearSamples& d) { d.samples.count = 0; },
      [](LinearSamples& d) { d.samples.count = 5; },
      [](LinearSamples& d) { d.samples.count = ~size_t{0}; },
      [](LinearSamples& d) { d.samples.inputs = nullptr; },
      [](LinearSamples& d) { d.samples.input_count = 0; },
      [](LinearSamples& d) { d.samples.label_count = 0; },
      [](LinearSamples& d) { d.input.data = nullptr; },
      [](LinearSamples& d) { d.input.count = 29; },
      [](LinearSamples& d) { d.input.count = 20; },
      [](LinearSamples& d) { d.input.rank = 2; },
      [](LinearSamples& d) { d.input.rank = 9; },
      [&](LinearSamples& d) {
        d.input = {d.x.data(), 30, NNTRAINER_FLOAT32, 2, transposed.data()};
      },
      [](LinearSamples& d) { d.x.assign(30, NAN); },
  };
  for (size_t k = 0; k < faults.size(); ++k) {
    LinearSamples data;
    faults[k](data);
    nntrainer_score_s score{};
    EXPECT_INVALID(fit(model, &data.samples)) << k;
    EXPECT_INVALID(nntrainer_model_train_step(model, &data.samples, nullptr)) << k;
    EXPECT_INVALID(nntrainer_model_evaluate(model, &data.samples, &score)) << k;
  }
  EXPECT_EQ(model.tensor(), before);
}

TEST(Extensions, RefusesWrongHandlesStatesAndNullPointers) {
  const ScopedModel compiled(kLinearIni);
  const ScopedModel uncompiled(kLinearIni, false);
  void* const stale = ScopedModel().handle;
  const LinearSamples data;
  const nntrainer_samples_s* samples = &data.samples;
  std::vector<float> room(20);
  const nntrainer_output_s output{room.data(), room.size()};
  nntrainer_entry_s entry{};
  nntrainer_score_s score{};
  size_t count = 0;
  int64_t epoch = 0;
  for (void* model : {static_cast<void*>(nullptr), stale, uncompiled.handle}) {
    EXPECT_INVALID(nntrainer_model_count(model, NNTRAINER_LIST_INPUTS, &count));
    EXPECT_INVALID(nntrainer_model_describe(model, NNTRAINER_LIST_INPUTS, 0, &entry));
    EXPECT_INVALID(nntrainer_model_describe_prediction(model, samples, 0, &entry));
    EXPECT_INVALID(nntrainer_model_get_tensor(model, "fc.bias", room.data(), 2));
    EXPECT_INVALID(nntrainer_model_set_tensor(model, "fc.bias", room.data(), 2));
    EXPECT_INVALID(fit(model, samples));
    EXPECT_INVALID(nntrainer_model_train_step(model, samples, nullptr));
    EXPECT_INVALID(nntrainer_model_evaluate(model, samples, &score));
    EXPECT_INVALID(nntrainer_model_predict(model, samples, &output, 1));
    EXPECT_INVALID(nntrainer_model_get_epoch(model, &epoch));
    EXPECT_INVALID(nntrainer_model_add_class(model, nullptr));
    EXPECT_INVALID(nntrainer_model_save_weights(model, "never.bin", NNTRAINER_SAVE_WEIGHTS));
    EXPECT_INVALID(nntrainer_model_load_weights(model, "LICENSE", false));
    EXPECT_INVALID(nntrainer_model_load_weights_from_descriptor(model, -1, 0, -1, "w", false));
    EXPECT_INVALID(nntrainer_dataset_add_memory(model, ML_TRAIN_DATASET_MODE_TRAIN, samples));
    if (model == uncompiled) continue;
    EXPECT_INVALID(nntrainer_model_set(model, "model", "epochs", "1"));
    EXPECT_INVALID(nntrainer_model_set_threads(model, 1));
    EXPECT_INVALID(nntrainer_model_set_memory_budget(model, 0));
    EXPECT_INVALID(nntrainer_model_compile(model));
    EXPECT_INVALID(nntrainer_model_cancel(model));
  }
  EXPECT_OK(nntrainer_model_cancel(uncompiled));

  void* out = nullptr;
  const nntrainer_output_s nowhere{nullptr, 20};
  EXPECT_INVALID(nntrainer_model_construct_from_string(nullptr, nullptr, &out));
  EXPECT_INVALID(nntrainer_model_construct_from_string(kLinearIni, nullptr, nullptr));
  EXPECT_REFUSED(nntrainer_model_construct_from_string("[model]\nepoch=1", nullptr, &out),
                 "model.ini:2");
  EXPECT_INVALID(nntrainer_model_set(compiled, nullptr, "epochs", "1"));
  EXPECT_INVALID(nntrainer_model_set(compiled, "model", nullptr, "1"));
  EXPECT_INVALID(nntrainer_model_count(compiled, NNTRAINER_LIST_INPUTS, nullptr));
  EXPECT_INVALID(nntrainer_model_count(compiled, std::bit_cast<nntrainer_list_e>(6), &count));
  EXPECT_INVALID(nntrainer_model_describe(compiled, NNTRAINER_LIST_INPUTS, 0, nullptr));
  EXPECT_INVALID(nntrainer_model_describe_prediction(compiled, nullptr, 0, &entry));
  EXPECT_INVALID(nntrainer_model_get_tensor(compiled, nullptr, room.data(), 2));
  EXPECT_INVALID(nntrainer_model_get_tensor(compiled, "fc.bias", nullptr, 2));
  EXPECT_INVALID(nntrainer_model_set_tensor(compiled, "fc.bias", nullptr, 2));
  EXPECT_INVALID(nntrainer_model_train_step(compiled, nullptr, nullptr));
  EXPECT_INVALID(nntrainer_model_evaluate(compiled, samples, nullptr));
  EXPECT_INVALID(nntrainer_model_predict(compiled, nullptr, &output, 1));
  EXPECT_INVALID(nntrainer_model_predict(compiled, samples, nullptr, 1));
  EXPECT_INVALID(nntrainer_model_predict(compiled, samples, &nowhere, 1));
  EXPECT_INVALID(nntrainer_model_get_epoch(compiled, nullptr));
  EXPECT_INVALID(nntrainer_model_save_weights(compiled, nullptr, NNTRAINER_SAVE_WEIGHTS));
  EXPECT_INVALID(nntrainer_model_load_weights(compiled, nullptr, false));
  EXPECT_INVALID(nntrainer_model_load_weights_from_descriptor(compiled, -1, 0, -1, nullptr, false));
}

TEST(Extensions, ACancelledRunResumesFromItsCheckpointToTheSameBits) {
  const ScratchFolder folder;
  const LinearSamples data;
  const ScopedModel whole(kLinearIni);
  const ScopedModel first(kLinearIni);
  const ScopedModel second(kLinearIni);
  for (void* model : {whole.handle, first.handle, second.handle}) {
    ASSERT_OK(nntrainer_model_set(model, "model", "epochs", "3"));
    ASSERT_OK(nntrainer_model_set(model, "optimizer", "type", "adam"));
    if (model == whole) continue;
    ASSERT_OK(nntrainer_model_set(model, "model", "checkpoint", folder.path("a|b.ckpt").c_str()));
  }
  ASSERT_OK(nntrainer_model_cancel(whole)) << "nothing runs, so it is forgotten";
  ASSERT_OK(fit(whole, &data.samples));
  EXPECT_EQ(fit(first, &data.samples,
                [&](const auto& now) {
                  EXPECT_LE(now.step, 4);
                  if (now.step == 4) nntrainer_model_cancel(first);
                }),
            NNTRAINER_ERROR_CANCELLED);
  ASSERT_OK(fit(second, &data.samples));
  EXPECT_EQ(second.tensor(), whole.tensor());
}

TEST(Extensions, ACallbackMayReadItsModelButNotChangeIt) {
  const ScopedModel model(kLinearIni);
  const LinearSamples data;
  std::vector<float> last;
  ASSERT_OK(fit(model, &data.samples, [&](const auto& /*now*/) {
    last = model.tensor();
    EXPECT_REFUSED(fit(model, &data.samples), "is running");
    EXPECT_INVALID(nntrainer_model_set_tensor(model, "fc.weight", last.data(), 6));
    EXPECT_INVALID(nntrainer_model_set_threads(model, 2));
    EXPECT_INVALID(ml_train_model_destroy(model));
  }));
  EXPECT_EQ(last, model.tensor());
}

TEST(Extensions, AnotherThreadCancelsOrDestroysARun) {
  const LinearSamples data;
  for (const auto stop : {nntrainer_model_cancel, ml_train_model_destroy}) {
    ml_train_model_h model = nullptr;
    ASSERT_OK(nntrainer_model_construct_from_string(kLinearIni, nullptr, &model));
    ASSERT_OK(ml_train_model_compile(model, "epochs=2000000000", nullptr));
    std::atomic<bool> started = false;
    std::thread trainer([&] {
      EXPECT_EQ(fit(model, &data.samples, [&](const auto&) { started = true; }),
                NNTRAINER_ERROR_CANCELLED);
      started = true;
    });
    while (!started) std::this_thread::yield();
    EXPECT_OK(stop(model));
    trainer.join();
    EXPECT_EQ(ml_train_model_destroy(model) == ML_ERROR_NONE, stop == nntrainer_model_cancel);
  }
}

TEST(Extensions, WeightsComeFromFilesAndDescriptors) {
  const ScratchFolder folder;
  const LinearSamples data;
  const ScopedModel model(kLinearIni);
  const std::string path = folder.path("w.safetensors");
  ASSERT_OK(fit(model, &data.samples));
  EXPECT_INVALID(
      nntrainer_model_save_weights(model, folder.path("w.txt").c_str(), NNTRAINER_SAVE_WEIGHTS));
  for (const auto what : {NNTRAINER_SAVE_CHECKPOINT, NNTRAINER_SAVE_WEIGHTS}) {
    const ScopedModel fresh(kLinearIni);
    ASSERT_OK(nntrainer_model_save_weights(model, path.c_str(), what));
    ASSERT_OK(nntrainer_model_load_weights(fresh, path.c_str(), false));
    EXPECT_EQ(fresh.tensor(), model.tensor());
    EXPECT_EQ(epoch_of(fresh), what == NNTRAINER_SAVE_CHECKPOINT ? 1 : 0);
  }

  const ScopedModel longer(std::string(kLinearIni) + "[head]\ntype=fully_connected\nunit=1");
  EXPECT_REFUSED(nntrainer_model_load_weights(longer, path.c_str(), false), "head.");
  ASSERT_OK(nntrainer_model_load_weights(longer, path.c_str(), true));
  EXPECT_EQ(longer.tensor(), model.tensor());

  const ScopedModel named(kLinearIni);
  EXPECT_INVALID(nntrainer_model_set(named, "model", "weights", "missing.bin"));
  ASSERT_OK(nntrainer_model_set(named, "model", "weights", path.c_str()));
  EXPECT_EQ(named.tensor(), model.tensor());

  const std::string bytes = InputFile(path).read_all(1 << 20);
  const Descriptor apk(open(folder.write("app.apk", "front" + bytes + "back").c_str(), O_RDONLY));
  const ScopedModel fresh(kLinearIni);
  const auto load = [&](int descriptor, int64_t offset, int64_t length) {
    return nntrainer_model_load_weights_from_descriptor(fresh, descriptor, offset, length,
                                                        "w.safetensors", false);
  };
  EXPECT_INVALID(load(-1, 5, std::ssize(bytes)));
  EXPECT_INVALID(load(apk.get(), 4, std::ssize(bytes)));
  EXPECT_INVALID(load(apk.get(), -1, std::ssize(bytes)));
  EXPECT_INVALID(load(apk.get(), 5, 1 << 20));
  ASSERT_OK(load(apk.get(), 5, std::ssize(bytes)));
  EXPECT_EQ(fresh.tensor(), model.tensor());
  EXPECT_EQ(lseek(apk.get(), 0, SEEK_CUR), 0);
}

TEST(Extensions, AGrownHeadStaysThroughChangesAndDeltas) {
  const ScratchFolder folder;
  const std::string delta = folder.path("delta.safetensors");
  const ScopedModel model(kClassifierIni);
  std::vector<float> before = model.tensor();
  ASSERT_OK(nntrainer_model_add_class(model, nullptr));
  ASSERT_OK(nntrainer_model_add_class(model, "cat"));
  EXPECT_REFUSED(nntrainer_model_add_class(model, "cat"), "already");
  ASSERT_OK(nntrainer_model_set_threads(model, 2));
  EXPECT_EQ(list(model, NNTRAINER_LIST_CLASSES), "0 1 2 cat");
  const std::vector<float> grown = model.tensor("fc.weight", 12);
  EXPECT_EQ(std::vector(grown.begin(), grown.begin() + 6), before);
  EXPECT_INVALID(
      nntrainer_model_save_weights(model, folder.path("d.bin").c_str(), NNTRAINER_SAVE_DELTA));
  ASSERT_OK(nntrainer_model_save_weights(model, delta.c_str(), NNTRAINER_SAVE_DELTA));

  for (int way = 0; way < 3; ++way) {
    const ScopedModel fresh(kClassifierIni, false);
    const auto name_it = [&] {
      return nntrainer_model_set(fresh, "model", "delta", delta.c_str());
    };
    ASSERT_OK(way == 0 ? name_it() : 0);
    ASSERT_OK(nntrainer_model_compile(fresh));
    ASSERT_OK(way == 2 ? nntrainer_model_load_weights(fresh, delta.c_str(), false) : name_it());
    ASSERT_OK(nntrainer_model_set_threads(fresh, 2));
    EXPECT_EQ(list(fresh, NNTRAINER_LIST_OUTPUTS), "fc:1:1:4");
    EXPECT_EQ(fresh.tensor("fc.weight", 12), grown);
  }
  const ScopedModel other(kClassifierIni);
  ASSERT_OK(nntrainer_model_set_tensor(other, "frozen.bias", grown.data(), 3));
  EXPECT_INVALID(nntrainer_model_load_weights(other, delta.c_str(), false));
  EXPECT_EQ(other.tensor(), before);
}

TEST(Extensions, ErrorsGoToTheLogAndStayWithTheirThread) {
  EXPECT_GE(std::stoi(nntrainer_version()), 1);
  std::string logged;
  const auto log = [](nntrainer_log_level_e level, const char* message, void* text) {
    *static_cast<std::string*>(text) += cat(static_cast<int>(level), " ", message);
  };
  ASSERT_OK(nntrainer_set_log_callback(log, &logged));
  EXPECT_INVALID(ml_train_model_construct(nullptr));
  ASSERT_OK(nntrainer_set_log_callback(nullptr, nullptr));
  std::thread([] {
    EXPECT_STREQ(nntrainer_last_error(), "");
    EXPECT_REFUSED(ml_train_layer_destroy(nullptr), "layer");
  }).join();
  EXPECT_STREQ(nntrainer_last_error(), "model is null");
  EXPECT_EQ(logged, "2 model is null");
}

}  // namespace
}  // namespace nntrainer::test
