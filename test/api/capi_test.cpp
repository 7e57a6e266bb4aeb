// Use and misuse of each function of nntrainer.h.

#define TIZEN_DEPRECATED_API

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <functional>

#include "api/support.h"
#include "support/scratch_folder.h"

extern "C" {
int ml_train_model_compile_with_single_param(ml_train_model_h, const char*);
int ml_train_model_run_with_single_param(ml_train_model_h, const char*);
int ml_train_layer_set_property_with_single_param(ml_train_layer_h, const char*);
int ml_train_optimizer_set_property_with_single_param(ml_train_optimizer_h, const char*);
int ml_train_lr_scheduler_set_property_with_single_param(ml_train_lr_scheduler_h, const char*);
int ml_train_dataset_set_property_for_mode_with_single_param(ml_train_dataset_h,
                                                             ml_train_dataset_mode_e, const char*);
}

namespace nntrainer::test {
namespace {

constexpr auto kTrain = ML_TRAIN_DATASET_MODE_TRAIN;
constexpr auto kValid = ML_TRAIN_DATASET_MODE_VALID;
constexpr auto kTest = ML_TRAIN_DATASET_MODE_TEST;
constexpr auto kBin = ML_TRAIN_MODEL_FORMAT_BIN;
constexpr auto kIni = ML_TRAIN_MODEL_FORMAT_INI;
constexpr auto kIniWithBin = ML_TRAIN_MODEL_FORMAT_INI_WITH_BIN;

/// The function as C sees it, where any number may stand for an enumeration.
template <typename Result, typename... Parameters, typename... Arguments>
__attribute__((no_sanitize("enum"))) int call_from_c(Result (*function)(Parameters...),
                                                     Arguments... arguments) {
  return function(__builtin_bit_cast(Parameters, arguments)...);
}

struct Source {
  LinearSamples data;
  size_t calls = 0;
};

int generate(float** input, float** label, bool* last, void* user_data) {
  if (user_data == nullptr) return 7;
  Source& source = *static_cast<Source*>(user_data);
  const size_t k = source.calls++ % LinearSamples::kCount;
  std::copy_n(&source.data.x[3 * k], 3, input[0]);
  std::copy_n(&source.data.y[2 * k], 2, label[0]);
  *last = k + 1 == LinearSamples::kCount;
  return 0;
}

void write_records(const std::string& path) {
  const LinearSamples data;
  std::ofstream file(path, std::ios::binary);
  for (size_t k = 0; k < LinearSamples::kCount; ++k) {
    file.write(reinterpret_cast<const char*>(&data.x[3 * k]), 3 * sizeof(float));
    file.write(reinterpret_cast<const char*>(&data.y[2 * k]), 2 * sizeof(float));
  }
}

ml_train_layer_h make_layer(const char* properties,
                            ml_train_layer_type_e type = ML_TRAIN_LAYER_TYPE_FC) {
  ml_train_layer_h layer = nullptr;
  EXPECT_OK(ml_train_layer_create(&layer, type));
  EXPECT_OK(ml_train_layer_set_property_with_single_param(layer, properties));
  return layer;
}

ml_train_optimizer_h make_optimizer() {
  ml_train_optimizer_h optimizer = nullptr;
  EXPECT_OK(ml_train_optimizer_create(&optimizer, ML_TRAIN_OPTIMIZER_TYPE_SGD));
  return optimizer;
}

ml_train_lr_scheduler_h make_scheduler(const char* properties) {
  ml_train_lr_scheduler_h scheduler = nullptr;
  EXPECT_OK(ml_train_lr_scheduler_create(&scheduler, ML_TRAIN_LR_SCHEDULER_TYPE_CONSTANT));
  EXPECT_OK(ml_train_lr_scheduler_set_property_with_single_param(scheduler, properties));
  return scheduler;
}

ml_train_dataset_h make_dataset(Source* source) {
  ml_train_dataset_h dataset = nullptr;
  EXPECT_OK(ml_train_dataset_create(&dataset));
  EXPECT_OK(ml_train_dataset_add_generator(dataset, kTrain, generate, source));
  return dataset;
}

std::string summary(ml_train_model_h model, int level) {
  char* text = nullptr;
  EXPECT_OK(call_from_c(ml_train_model_get_summary, model, level, &text));
  std::string copy = text != nullptr ? text : "";
  std::free(text);
  return copy;
}

TEST(CApi, BuildsAndTrainsAModelFromCalls) {
  const ScopedModel model;
  ASSERT_OK(
      ml_train_model_add_layer(model, make_layer("input_shape=1:1:3", ML_TRAIN_LAYER_TYPE_INPUT)));
  ml_train_layer_h dense = make_layer(nullptr);
  ASSERT_OK(ml_train_model_add_layer(model, dense));
  ASSERT_OK(
      ml_train_layer_set_property(dense, " Unit = 2 | name=FC", "bias_initializer=zeros", nullptr));
  ml_train_optimizer_h optimizer = make_optimizer();
  ASSERT_OK(ml_train_optimizer_set_lr_scheduler(optimizer, make_scheduler("learning_rate=0.2")));
  ASSERT_OK(ml_train_model_set_optimizer(model, optimizer));
  std::array<Source, 3> sources;
  ml_train_dataset_h dataset = make_dataset(&sources[kTrain]);
  ASSERT_OK(ml_train_dataset_add_generator(dataset, kValid, generate, &sources[kValid]));
  ASSERT_OK(ml_train_model_set_dataset(model, dataset));
  ASSERT_OK(ml_train_dataset_add_generator(dataset, kTest, generate, &sources[kTest]));
  EXPECT_EQ(summary(model, ML_TRAIN_SUMMARY_MODEL), "input0  input\nfc  fully_connected\n");

  ASSERT_OK(ml_train_model_compile(model, "loss=mse", "batch_size=4", nullptr));
  ASSERT_OK(ml_train_model_run(model, "epochs=2", nullptr));
  const double early = std::stod(summary(model, 101));
  ASSERT_OK(ml_train_model_run_with_single_param(model, "epochs=150 | batch_size=5"));
  EXPECT_LT(std::stod(summary(model, 101)), early / 100);
  EXPECT_LT(std::stod(summary(model, 102)), early / 100);
  EXPECT_EQ(sources[kTrain].calls, 1520U);
  EXPECT_EQ(sources[kValid].calls, 1520U);
  EXPECT_EQ(sources[kTest].calls, 20U);
  const std::vector<float> expected = {1, -1, 0, 0, 0, 2};
  for (size_t k = 0; k < expected.size(); ++k) EXPECT_NEAR(model.tensor()[k], expected[k], 0.05);

  EXPECT_PRED_FORMAT2(testing::IsSubstring, "1:1:2  from input0", summary(model, 0));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "unit = 2", summary(model, ML_TRAIN_SUMMARY_LAYER));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "fc.weight  2:3",
                      summary(model, ML_TRAIN_SUMMARY_TENSOR));
}

TEST(CApi, RefusesHandlesThatAreNullStaleOrOfAnotherKind) {
  const ScopedModel model(kLinearIni, false);
  void* out = nullptr;
  char* text = nullptr;
  Source source;
  ml_train_layer_h layer = make_layer(nullptr);
  ml_train_optimizer_h optimizer = make_optimizer();
  ml_train_lr_scheduler_h scheduler = make_scheduler(nullptr);
  ml_train_dataset_h dataset = make_dataset(&source);
  const std::vector<std::pair<void*, std::function<int(void*)>>> calls = {
      {model, ml_train_model_destroy},
      {model, [&](void* h) { return ml_train_model_add_layer(h, layer); }},
      {layer, [&](void* h) { return ml_train_model_add_layer(model, h); }},
      {model, [&](void* h) { return ml_train_model_get_layer(h, "fc", &out); }},
      {model, [&](void* h) { return ml_train_model_set_optimizer(h, optimizer); }},
      {optimizer, [&](void* h) { return ml_train_model_set_optimizer(model, h); }},
      {model, [&](void* h) { return ml_train_model_set_dataset(h, dataset); }},
      {dataset, [&](void* h) { return ml_train_model_set_dataset(model, h); }},
      {model, [&](void* h) { return ml_train_model_compile(h, nullptr); }},
      {model, [&](void* h) { return ml_train_model_compile_with_single_param(h, nullptr); }},
      {model, [&](void* h) { return ml_train_model_run(h, nullptr); }},
      {model, [&](void* h) { return ml_train_model_run_with_single_param(h, nullptr); }},
      {model,
       [&](void* h) { return ml_train_model_get_summary(h, ML_TRAIN_SUMMARY_MODEL, &text); }},
      {model, [&](void* h) { return ml_train_model_get_input_tensors_info(h, &out); }},
      {model, [&](void* h) { return ml_train_model_get_output_tensors_info(h, &out); }},
      {model, [&](void* h) { return ml_train_model_get_weight(h, "fc", &out, &out); }},
      {model, [&](void* h) { return ml_train_model_save(h, "never.bin", kBin); }},
      {model, [&](void* h) { return ml_train_model_load(h, "never.bin", kBin); }},
      {layer, [&](void* h) { return ml_train_layer_set_property(h, nullptr); }},
      {layer, [&](void* h) { return ml_train_layer_set_property_with_single_param(h, nullptr); }},
      {layer, ml_train_layer_destroy},
      {optimizer, [&](void* h) { return ml_train_optimizer_set_property(h, nullptr); }},
      {optimizer,
       [&](void* h) { return ml_train_optimizer_set_property_with_single_param(h, nullptr); }},
      {optimizer, [&](void* h) { return ml_train_optimizer_set_lr_scheduler(h, scheduler); }},
      {scheduler, [&](void* h) { return ml_train_optimizer_set_lr_scheduler(optimizer, h); }},
      {optimizer, ml_train_optimizer_destroy},
      {scheduler, [&](void* h) { return ml_train_lr_scheduler_set_property(h, nullptr); }},
      {scheduler,
       [&](void* h) { return ml_train_lr_scheduler_set_property_with_single_param(h, nullptr); }},
      {scheduler, ml_train_lr_scheduler_destroy},
      {dataset,
       [&](void* h) { return ml_train_dataset_add_generator(h, kTrain, generate, nullptr); }},
      {dataset, [&](void* h) { return ml_train_dataset_add_file(h, kTrain, "LICENSE"); }},
      {dataset, [&](void* h) { return ml_train_dataset_set_property(h, nullptr); }},
      {dataset,
       [&](void* h) { return ml_train_dataset_set_property_for_mode(h, kTrain, nullptr); }},
      {dataset,
       [&](void* h) {
         return ml_train_dataset_set_property_for_mode_with_single_param(h, kTrain, nullptr);
       }},
      {dataset, ml_train_dataset_destroy},
  };
  void* const stale = ScopedModel().handle;
  for (size_t k = 0; k < calls.size(); ++k) {
    const auto& [right, call] = calls[k];
    for (void* wrong : {static_cast<void*>(nullptr), stale, static_cast<void*>(&source),
                        model.handle, layer, optimizer, scheduler, dataset}) {
      if (wrong == right) continue;
      SCOPED_TRACE(k);
      EXPECT_REFUSED(call(wrong), "handle is");
    }
  }
  EXPECT_EQ(out, nullptr);
  EXPECT_OK(ml_train_layer_destroy(layer));
  EXPECT_OK(ml_train_optimizer_destroy(optimizer));
  EXPECT_OK(ml_train_lr_scheduler_destroy(scheduler));
  EXPECT_OK(ml_train_dataset_destroy(dataset));
  EXPECT_INVALID(ml_train_dataset_destroy(dataset));
}

TEST(CApi, RefusesNullPointersAndNumbersOutsideTheirEnumeration) {
  const ScopedModel model(kLinearIni);
  Source source;
  ml_train_dataset_h dataset = make_dataset(&source);
  void* out = nullptr;
  char* text = nullptr;
  EXPECT_INVALID(ml_train_model_construct(nullptr));
  EXPECT_INVALID(ml_train_model_construct_with_conf(nullptr, &out));
  EXPECT_INVALID(ml_train_model_construct_with_conf("model.ini", nullptr));
  EXPECT_INVALID(ml_train_model_get_layer(model, nullptr, &out));
  EXPECT_INVALID(ml_train_model_get_layer(model, "fc", nullptr));
  EXPECT_INVALID(ml_train_model_get_summary(model, ML_TRAIN_SUMMARY_MODEL, nullptr));
  EXPECT_INVALID(call_from_c(ml_train_model_get_summary, model.handle, 3, &text));
  EXPECT_INVALID(ml_train_model_get_input_tensors_info(model, nullptr));
  EXPECT_INVALID(ml_train_model_get_output_tensors_info(model, nullptr));
  EXPECT_INVALID(ml_train_model_get_weight(model, nullptr, &out, &out));
  EXPECT_INVALID(ml_train_model_get_weight(model, "fc", nullptr, &out));
  EXPECT_INVALID(ml_train_model_get_weight(model, "fc", &out, nullptr));
  EXPECT_INVALID(ml_train_model_save(model, nullptr, kBin));
  EXPECT_INVALID(ml_train_model_load(model, nullptr, kBin));
  EXPECT_INVALID(ml_train_layer_create(nullptr, ML_TRAIN_LAYER_TYPE_FC));
  EXPECT_INVALID(ml_train_optimizer_create(nullptr, ML_TRAIN_OPTIMIZER_TYPE_SGD));
  EXPECT_INVALID(ml_train_optimizer_create(&out, ML_TRAIN_OPTIMIZER_TYPE_UNKNOWN));
  EXPECT_INVALID(ml_train_lr_scheduler_create(nullptr, ML_TRAIN_LR_SCHEDULER_TYPE_STEP));
  EXPECT_INVALID(ml_train_lr_scheduler_create(&out, ML_TRAIN_LR_SCHEDULER_TYPE_UNKNOWN));
  EXPECT_INVALID(ml_train_dataset_create(nullptr));
  EXPECT_INVALID(ml_train_dataset_add_generator(dataset, kTrain, nullptr, nullptr));
  EXPECT_INVALID(ml_train_dataset_add_file(dataset, kTrain, nullptr));
  EXPECT_INVALID(ml_train_dataset_create_with_generator(nullptr, generate, nullptr, nullptr));
  EXPECT_INVALID(ml_train_dataset_create_with_generator(&out, nullptr, generate, nullptr));
  EXPECT_INVALID(ml_train_dataset_create_with_file(nullptr, "LICENSE", nullptr, nullptr));
  EXPECT_INVALID(ml_train_dataset_create_with_file(&out, nullptr, "LICENSE", nullptr));
  const char* const path = "LICENSE";
  for (const int mode : {-1, 3}) {
    EXPECT_INVALID(call_from_c(ml_train_dataset_add_generator, dataset, mode, &generate, out));
    EXPECT_INVALID(call_from_c(ml_train_dataset_add_file, dataset, mode, path));
  }
  EXPECT_EQ(out, nullptr);
  EXPECT_OK(ml_train_dataset_destroy(dataset));
}

TEST(CApi, CreatesEachTypeThatItNames) {
  void* handle = nullptr;
  for (int type = -1; type < 1001; ++type) {
    const bool exists =
        (type >= 0 && type <= 53 && type != 17 && type != 30 && type != 36 && type != 39) ||
        (type >= 300 && type <= 302) || (type >= 500 && type <= 503);
    const int status = call_from_c(ml_train_layer_create, &handle, type);
    ASSERT_EQ(status, exists ? ML_ERROR_NONE : ML_ERROR_INVALID_PARAMETER)
        << nntrainer_last_error();
    if (!exists) continue;
    EXPECT_OK(ml_train_layer_destroy(handle));
  }
  for (int type = 0; type <= ML_TRAIN_OPTIMIZER_TYPE_ADAMW; ++type) {
    ASSERT_OK(call_from_c(ml_train_optimizer_create, &handle, type));
    EXPECT_OK(ml_train_optimizer_destroy(handle));
  }
  for (int type = 0; type <= 4; ++type) {
    ASSERT_OK(call_from_c(ml_train_lr_scheduler_create, &handle, type));
    EXPECT_OK(ml_train_lr_scheduler_destroy(handle));
  }
}

TEST(CApi, ARefusedPropertyChangesNothing) {
  const ScopedModel model(kLinearIni, false);
  ml_train_layer_h layer = nullptr;
  ASSERT_OK(ml_train_model_get_layer(model, "Fc", &layer));
  for (const char* bad : {"unit", "unit=", "=3", "unit=0", "unit=3x", "units=3", "unit=3||", "",
                          "name=model", "name=-a", "name=a,b", "user_data=1"}) {
    EXPECT_INVALID(ml_train_layer_set_property(layer, "unit=9", bad, nullptr)) << bad;
  }
  EXPECT_REFUSED(ml_train_layer_set_property(layer, "units=3", nullptr), "did you mean unit");
  EXPECT_INVALID(ml_train_layer_set_property(layer, "user_data", &layer, nullptr));
  EXPECT_INVALID(ml_train_model_compile(model, "loss=unknown", nullptr));
  ASSERT_OK(ml_train_model_compile_with_single_param(model, nullptr));
  EXPECT_EQ(model.tensor().size(), 6U);

  ml_train_optimizer_h optimizer = make_optimizer();
  ml_train_lr_scheduler_h scheduler = make_scheduler(nullptr);
  EXPECT_INVALID(ml_train_optimizer_set_property(optimizer, "beta1=0.9", nullptr));
  EXPECT_OK(ml_train_optimizer_set_property_with_single_param(optimizer, "momentum=0.9"));
  EXPECT_INVALID(ml_train_lr_scheduler_set_property(scheduler, "learning_rate=-1", nullptr));
  EXPECT_OK(ml_train_lr_scheduler_set_property(scheduler, "learning_rate=1", nullptr));
  EXPECT_OK(ml_train_optimizer_destroy(optimizer));
  EXPECT_OK(ml_train_lr_scheduler_destroy(scheduler));
}

TEST(CApi, AnOwnerKeepsItsPartsAndReturnsThoseThatAreReplaced) {
  Source source;
  const ScopedModel other;
  const std::array layers = {make_layer("name=a"), make_layer("name=A"), make_layer("name=b")};
  const std::array optimizers = {make_optimizer(), make_optimizer()};
  const std::array schedulers = {make_scheduler(nullptr), make_scheduler(nullptr)};
  const std::array datasets = {make_dataset(&source), make_dataset(&source)};
  {
    const ScopedModel model;
    ASSERT_OK(ml_train_model_add_layer(model, layers[0]));
    EXPECT_REFUSED(ml_train_model_add_layer(model, layers[1]), "already named a");
    ASSERT_OK(ml_train_model_add_layer(model, layers[2]));
    EXPECT_REFUSED(ml_train_layer_set_property(layers[2], "name=a", nullptr), "already named a");
    ml_train_layer_h found = nullptr;
    EXPECT_OK(ml_train_model_get_layer(model, "b", &found));
    EXPECT_EQ(found, layers[2]);
    EXPECT_INVALID(ml_train_model_get_layer(model, "c", &found));
    for (const size_t k : {0, 1}) {
      ASSERT_OK(ml_train_model_set_optimizer(model, optimizers[k]));
      ASSERT_OK(ml_train_model_set_dataset(model, datasets[k]));
    }
    for (const size_t k : {0, 1})
      ASSERT_OK(ml_train_optimizer_set_lr_scheduler(optimizers[1], schedulers[k]));

    EXPECT_REFUSED(ml_train_layer_destroy(layers[0]), "has an owner");
    EXPECT_INVALID(ml_train_optimizer_destroy(optimizers[1]));
    EXPECT_INVALID(ml_train_lr_scheduler_destroy(schedulers[1]));
    EXPECT_INVALID(ml_train_dataset_destroy(datasets[1]));
    for (ml_train_model_h owner : {model.handle, other.handle}) {
      EXPECT_INVALID(ml_train_model_add_layer(owner, layers[0]));
      EXPECT_INVALID(ml_train_model_set_optimizer(owner, optimizers[1]));
      EXPECT_INVALID(ml_train_model_set_dataset(owner, datasets[1]));
    }
    EXPECT_INVALID(ml_train_optimizer_set_lr_scheduler(optimizers[0], schedulers[1]));
  }
  EXPECT_REFUSED(ml_train_layer_set_property(layers[0], nullptr), "destroyed");
  EXPECT_REFUSED(ml_train_lr_scheduler_set_property(schedulers[1], nullptr), "destroyed");
  EXPECT_OK(ml_train_layer_destroy(layers[1]));
  EXPECT_OK(ml_train_optimizer_destroy(optimizers[0]));
  EXPECT_OK(ml_train_lr_scheduler_destroy(schedulers[0]));
  EXPECT_OK(ml_train_model_set_dataset(other, datasets[0]));
}

TEST(CApi, EachCallNeedsItsState) {
  const ScratchFolder folder;
  const std::string path = folder.path("w.bin");
  const ScopedModel model;
  void* out = nullptr;
  EXPECT_REFUSED(ml_train_model_compile(model, nullptr), "no layers");
  ASSERT_OK(ml_train_model_add_layer(model, make_layer("input_shape=3|unit=2")));
  EXPECT_REFUSED(ml_train_model_compile(model, "loss=mse", nullptr), "no optimizer");
  EXPECT_REFUSED(ml_train_model_run(model, nullptr), "not compiled");
  EXPECT_INVALID(ml_train_model_get_input_tensors_info(model, &out));
  EXPECT_INVALID(ml_train_model_get_output_tensors_info(model, &out));
  EXPECT_INVALID(ml_train_model_get_weight(model, "fully_connected0", &out, &out));
  EXPECT_INVALID(ml_train_model_save(model, path.c_str(), kBin));
  EXPECT_INVALID(ml_train_model_load(model, path.c_str(), kBin));

  ml_train_optimizer_h optimizer = make_optimizer();
  ASSERT_OK(ml_train_optimizer_set_property(optimizer, "decay_rate=0.5|decay_steps=9", nullptr));
  ASSERT_OK(ml_train_optimizer_set_lr_scheduler(optimizer, make_scheduler("learning_rate=0.1")));
  ASSERT_OK(ml_train_model_set_optimizer(model, optimizer));
  EXPECT_REFUSED(ml_train_model_compile(model, nullptr), "decay_rate");
  ASSERT_OK(ml_train_model_set_optimizer(model, make_optimizer()));
  ASSERT_OK(ml_train_model_compile(model, nullptr));

  ml_train_layer_h layer = make_layer(nullptr);
  EXPECT_INVALID(ml_train_model_compile(model, nullptr));
  EXPECT_EQ(ml_train_model_add_layer(model, layer), ML_ERROR_NOT_SUPPORTED);
  EXPECT_EQ(ml_train_model_set_optimizer(model, optimizer), ML_ERROR_NOT_SUPPORTED);
  EXPECT_REFUSED(ml_train_model_run(model, nullptr), "no samples");
  EXPECT_REFUSED(ml_train_model_run(model, "loss=mse", nullptr), "when compiling");
  EXPECT_OK(ml_train_layer_destroy(layer));
  EXPECT_OK(ml_train_optimizer_destroy(optimizer));
}

TEST(CApi, PartsOfACompiledModelChangeAndTheWeightsStay) {
  const ScopedModel model(kLinearIni, false);
  Source source;
  ml_train_optimizer_h optimizer = make_optimizer();
  ml_train_lr_scheduler_h scheduler = make_scheduler("learning_rate=0.1");
  ml_train_layer_h layer = nullptr;
  ASSERT_OK(ml_train_optimizer_set_lr_scheduler(optimizer, scheduler));
  ASSERT_OK(ml_train_model_set_optimizer(model, optimizer));
  ASSERT_OK(ml_train_model_compile(model, nullptr));
  ASSERT_OK(ml_train_model_set_dataset(model, make_dataset(&source)));
  ASSERT_OK(ml_train_model_run(model, nullptr));
  const std::vector<float> trained = model.tensor();

  ASSERT_OK(ml_train_model_get_layer(model, "fc", &layer));
  EXPECT_INVALID(ml_train_layer_set_property(layer, "unit=3", nullptr));
  ASSERT_OK(ml_train_lr_scheduler_set_property(scheduler, "learning_rate=0", nullptr));
  ASSERT_OK(ml_train_model_run(model, nullptr));
  EXPECT_EQ(model.tensor(), trained);
  ASSERT_OK(ml_train_lr_scheduler_set_property(scheduler, "learning_rate=1e30", nullptr));
  EXPECT_EQ(ml_train_model_run(model, nullptr), ML_ERROR_UNKNOWN);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "diverged", nntrainer_last_error());
}

TEST(CApi, DatasetsTakeFilesAndUserData) {
  const ScratchFolder folder;
  const std::string file = folder.path("My Samples.dat");
  write_records(file);
  const ScopedModel model(kLinearIni);
  Source source;
  ml_train_dataset_h dataset = nullptr;
  ASSERT_OK(ml_train_dataset_create(&dataset));
  EXPECT_REFUSED(ml_train_model_set_dataset(model, dataset), "no source to train on");
  EXPECT_REFUSED(ml_train_dataset_add_file(dataset, kTrain, "missing.dat"), "missing.dat");
  EXPECT_REFUSED(ml_train_dataset_set_property_for_mode(dataset, kTrain, nullptr), "no source");
  EXPECT_OK(ml_train_dataset_destroy(dataset));

  ASSERT_OK(ml_train_dataset_create_with_generator(&dataset, generate, generate, nullptr));
  ASSERT_OK(ml_train_model_set_dataset(model, dataset));
  EXPECT_REFUSED(ml_train_model_run(model, nullptr), "the generator returned 7");
  EXPECT_INVALID(ml_train_dataset_set_property(dataset, "user_data", nullptr));
  EXPECT_INVALID(ml_train_dataset_set_property(dataset, "user_data=1", nullptr));
  EXPECT_INVALID(ml_train_dataset_set_property(dataset, ("path=" + file).c_str(), nullptr));
  ASSERT_OK(ml_train_dataset_set_property(dataset, "user_data", &source, "buffer_size=9", nullptr));
  ASSERT_OK(ml_train_model_run(model, nullptr));
  EXPECT_EQ(source.calls, 20U);

  ml_train_dataset_h files = nullptr;
  EXPECT_INVALID(ml_train_dataset_create_with_file(&files, file.c_str(), "missing.dat", nullptr));
  ASSERT_OK(ml_train_dataset_create_with_file(&files, "LICENSE", nullptr, file.c_str()));
  ASSERT_OK(ml_train_model_set_dataset(model, files));
  EXPECT_OK(ml_train_dataset_destroy(dataset));
  EXPECT_INVALID(
      ml_train_dataset_set_property_for_mode(files, kTrain, "user_data", &source, nullptr));
  EXPECT_INVALID(ml_train_dataset_set_property_for_mode(files, kTrain, "buffer_size=0", nullptr));
  ASSERT_OK(ml_train_dataset_set_property_for_mode_with_single_param(files, kTrain,
                                                                     ("path=" + file).c_str()));
  ASSERT_OK(ml_train_dataset_add_file(files, kValid, file.c_str()));
  const double before = std::stod(summary(model, 102));
  ASSERT_OK(ml_train_model_run(model, "epochs=5", nullptr));
  EXPECT_LT(std::stod(summary(model, 102)), before);
  EXPECT_EQ(source.calls, 20U) << "the replaced dataset is out of use";
}

TEST(CApi, DescribesPortsAndCopiesWeightsInNNTrainersLayout) {
  const ScopedModel model(std::string(kLinearIni) +
                          "[norm]\ntype=batch_normalization\n[end]\ntype=flatten");
  const std::vector<float> torch_layout = {1, 2, 3, 4, 5, 6};
  ASSERT_OK(nntrainer_model_set_tensor(model, "fc.weight", torch_layout.data(), 6));
  ml_tensors_info_h info = nullptr;
  ml_tensors_data_h data = nullptr;
  ASSERT_OK(ml_train_model_get_input_tensors_info(model, &info));
  EXPECT_EQ(extents(info, 0), (std::vector<unsigned int>{4, 1, 1, 3}));
  EXPECT_OK(ml_tensors_info_destroy(info));
  ASSERT_OK(ml_train_model_get_output_tensors_info(model, &info));
  EXPECT_EQ(extents(info, 0), (std::vector<unsigned int>{4, 1, 1, 2}));
  EXPECT_OK(ml_tensors_info_destroy(info));

  ASSERT_OK(ml_train_model_get_weight(model, "fc", &data, &info));
  EXPECT_EQ(tensor_name(info, 0) + " " + tensor_name(info, 1), "fc:weight fc:bias");
  EXPECT_EQ(extents(info, 0), (std::vector<unsigned int>{1, 1, 3, 2}));
  EXPECT_EQ(extents(info, 1), (std::vector<unsigned int>{1, 1, 1, 2}));
  void* raw = nullptr;
  size_t bytes = 0;
  ASSERT_OK(ml_tensors_data_get_tensor_data(data, 0, &raw, &bytes));
  const auto* values = static_cast<const float*>(raw);
  EXPECT_EQ(std::vector(values, values + bytes / sizeof(float)),
            (std::vector<float>{1, 4, 2, 5, 3, 6}));
  EXPECT_OK(ml_tensors_info_destroy(info));
  EXPECT_OK(ml_tensors_data_destroy(data));

  ASSERT_OK(ml_train_model_get_weight(model, "norm", &data, &info));
  EXPECT_EQ(tensor_name(info, 0) + " " + tensor_name(info, 3), "norm:moving_mean norm:beta");
  EXPECT_OK(ml_tensors_info_destroy(info));
  EXPECT_OK(ml_tensors_data_destroy(data));
  EXPECT_REFUSED(ml_train_model_get_weight(model, "end", &data, &info), "no weights");
  EXPECT_REFUSED(ml_train_model_get_weight(model, "nrom", &data, &info), "no layer");
}

TEST(CApi, SavesAndLoadsEachFormat) {
  const ScratchFolder folder;
  const ScratchFolder elsewhere;
  const std::string conf =
      folder.write("a.ini", std::string(kLinearIni) + "[train_set]\npath = s.dat");
  write_records(folder.path("s.dat"));
  ml_train_model_h model = nullptr;
  for (const std::string& bad : {folder.path("missing.ini"), folder.path("s.dat"),
                                 folder.write("b.ini", std::string(kLinearIni) + "units = 1"),
                                 folder.write("c.ini", "[fc]\ntype = input")}) {
    EXPECT_REFUSED(ml_train_model_construct_with_conf(bad.c_str(), &model), bad);
  }
  ASSERT_OK(ml_train_model_construct_with_conf(conf.c_str(), &model));
  EXPECT_REFUSED(ml_train_model_load(model, conf.c_str(), kIni), "not empty");
  ASSERT_OK(ml_train_model_compile(model, nullptr));
  ASSERT_OK(ml_train_model_run(model, nullptr));
  std::vector<float> trained(6);
  ASSERT_OK(nntrainer_model_get_tensor(model, "fc.weight", trained.data(), 6));

  const std::string ini = elsewhere.path("saved.ini");
  ASSERT_OK(ml_train_model_save(model, ini.c_str(), kIniWithBin));
  EXPECT_REFUSED(ml_train_model_save(model, ini.c_str(), kIni), "exists");
  EXPECT_INVALID(ml_train_model_save(model, folder.path("no/w.bin").c_str(), kBin));
  for (const auto format : {ML_TRAIN_MODEL_FORMAT_FLATBUFFER, ML_TRAIN_MODEL_FORMAT_QNN}) {
    EXPECT_INVALID(ml_train_model_save(model, folder.path("w").c_str(), format));
    EXPECT_INVALID(ml_train_model_load(ScopedModel(), ini.c_str(), format));
  }
  for (const char* name : {"w.bin", "w.safetensors", "w"}) {
    const ScopedModel fresh(kLinearIni);
    EXPECT_INVALID(ml_train_model_load(fresh, folder.path(name).c_str(), kBin));
    ASSERT_OK(ml_train_model_save(model, folder.path(name).c_str(), kBin));
    ASSERT_OK(ml_train_model_load(fresh, folder.path(name).c_str(), kBin));
    EXPECT_EQ(fresh.tensor(), trained);
  }
  EXPECT_OK(ml_train_model_destroy(model));

  EXPECT_REFUSED(ml_train_model_load(ScopedModel(), conf.c_str(), kIniWithBin), "save_path");
  for (const auto format : {kIni, kIniWithBin}) {
    const ScopedModel fresh;
    ASSERT_OK(ml_train_model_load(fresh, ini.c_str(), format));
    ASSERT_OK(ml_train_model_compile(fresh, nullptr));
    EXPECT_EQ(fresh.tensor() == trained, format == kIniWithBin);
    if (format == kIni) continue;
    EXPECT_OK(ml_train_model_run(fresh, nullptr)) << "the samples are found from another folder";
  }
}

TEST(CApi, SavesAndLoadsOnnx) {
  const ScratchFolder folder;
  const std::string path = folder.path("model.onnx");
  const ScopedModel model(kLinearIni);
  const ScopedModel loaded;
  EXPECT_REFUSED(ml_train_model_load(loaded, path.c_str(), ML_TRAIN_MODEL_FORMAT_ONNX), path);
  ASSERT_OK(ml_train_model_save(model, path.c_str(), ML_TRAIN_MODEL_FORMAT_ONNX));
  EXPECT_INVALID(ml_train_model_load(loaded, path.c_str(), kIni));
  ASSERT_OK(ml_train_model_load(loaded, path.c_str(), ML_TRAIN_MODEL_FORMAT_ONNX));
  ASSERT_OK(nntrainer_model_compile(loaded));
  const LinearSamples data;
  std::vector<float> y(40);
  const std::array<nntrainer_output_s, 2> outputs = {{{y.data(), 20}, {&y[20], 20}}};
  ASSERT_OK(nntrainer_model_predict(model, &data.samples, outputs.data(), 1));
  ASSERT_OK(nntrainer_model_predict(loaded, &data.samples, &outputs[1], 1));
  for (size_t k = 0; k < 20; ++k) EXPECT_NEAR(y[20 + k], y[k], 1e-6);
}

}  // namespace
}  // namespace nntrainer::test
