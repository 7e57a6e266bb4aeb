// The functions of nntrainer.h for models.

#include <nntrainer.h>

#include <chrono>
#include <cstring>
#include <sstream>
#include <thread>
#include <utility>

#include "handles.h"
#include "properties.h"

namespace train = ml::train;

namespace nntrainer::capi {
namespace {

// Levels of a summary that NNTrainer's applications use to read a metric.
constexpr int kTrainingLoss = 101;
constexpr int kValidationLoss = 102;
constexpr int kValidationAccuracy = 103;

/// Of ml-api-common, which may be the platform's.
using TensorsHandle = std::unique_ptr<void, int (*)(void*)>;

void check(int status) {
  if (status != ML_ERROR_NONE) throw Failure(status, "the tensors do not fit an ml_tensors handle");
}

TensorsHandle make_info(const std::vector<TensorDim>& dims) {
  void* handle = nullptr;
  check(ml_tensors_info_create(&handle));
  TensorsHandle info(handle, ml_tensors_info_destroy);
  check(ml_tensors_info_set_count(handle, dims.size()));
  for (unsigned int k = 0; k < dims.size(); ++k) {
    ml_tensor_dimension extents = {};
    for (unsigned int axis = 0; axis < TensorDim::MAXDIM; ++axis) extents[axis] = dims[k][axis];
    check(ml_tensors_info_set_tensor_type(handle, k, ML_TENSOR_TYPE_FLOAT32));
    check(ml_tensors_info_set_tensor_dimension(handle, k, extents));
  }
  return info;
}

void get_weights(const std::vector<NamedTensor>& weights, void** data_out, void** info_out) {
  std::vector<TensorDim> dims;
  dims.reserve(weights.size());
  for (const NamedTensor& weight : weights) dims.push_back(weight.tensor.getDim());
  TensorsHandle info = make_info(dims);
  for (unsigned int k = 0; k < weights.size(); ++k)
    check(ml_tensors_info_set_tensor_name(info.get(), k, weights[k].name.c_str()));
  void* handle = nullptr;
  check(ml_tensors_data_create(info.get(), &handle));
  TensorsHandle data(handle, ml_tensors_data_destroy);
  for (unsigned int k = 0; k < weights.size(); ++k) {
    const Tensor& tensor = weights[k].tensor;
    check(ml_tensors_data_set_tensor_data(handle, k, tensor.raw(), tensor.bytes()));
  }
  *data_out = data.release();
  *info_out = info.release();
}

std::string summary_of(const train::Model& model, int level) {
  if (level == kTrainingLoss) return cat(model.getTrainingLoss(), "\n");
  if (level == kValidationLoss) return cat(model.getValidationLoss(), "\n");
  if (level == kValidationAccuracy) return cat(model.getValidStats().accuracy, "\n");
  if (level < ML_TRAIN_SUMMARY_MODEL || level > ML_TRAIN_SUMMARY_TENSOR)
    throw invalid(level, " is no level of a summary");
  std::ostringstream text;
  model.summarize(text, static_cast<ml_train_summary_type_e>(level));
  return text.str();
}

void require_uncompiled(const train::Model& model, std::string_view action) {
  if (model.isCompiled())
    throw Failure(ML_ERROR_NOT_SUPPORTED, cat("the model is compiled; ", action, " before that"));
}

void compile(void* handle, const Arguments& arguments) {
  const Locked<ModelObject> object(handle);
  if (object->model.isCompiled()) throw invalid("the model is compiled already");
  object->model.setProperty(arguments.plain());
  object->model.compile();
}

void run(void* handle, const Arguments& arguments) {
  const Locked<ModelObject> object(handle);
  object->model.setRunProperty(arguments.plain());
  if (object->model.fit(nullptr, nullptr).ending == Ending::kCancelled) throw train::Cancelled();
}

}  // namespace
}  // namespace nntrainer::capi

using namespace nntrainer::capi;

int ml_train_model_construct(ml_train_model_h* model) {
  return guard([&] {
    required(model, "model");
    *model = add_handle(std::make_shared<ModelObject>());
  });
}

int ml_train_model_construct_with_conf(const char* model_conf, ml_train_model_h* model) {
  return guard([&] {
    required(model, "model");
    auto object = std::make_shared<ModelObject>();
    object->model.loadFromConfig(required(model_conf, "model_conf"));
    *model = add_handle(std::move(object));
  });
}

int ml_train_model_destroy(ml_train_model_h model) {
  return guard([&] {
    const std::shared_ptr<ModelObject> object = find<ModelObject>(model);
    require_alive(*object);
    // Again and again, because a run that is only starting forgets an earlier cancel.
    std::unique_lock lock(object->mutex, std::defer_lock);
    while (!lock.try_lock()) {
      object->model.cancel();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    if (Locked<ModelObject>(model)->model.isRunning())
      throw nntrainer::invalid("a model cannot be destroyed from its own callback; cancel it");
    remove_handle(model);
  });
}

int ml_train_model_add_layer(ml_train_model_h model, ml_train_layer_h layer) {
  return guard([&] {
    const Locked<ModelObject> owner(model);
    const Unowned<LayerObject> object(layer);
    require_uncompiled(owner->model, "add layers");
    owner->model.addLayer(object->part);
    owner->layers[object->part.get()] = layer;
    set_owner(layer, model);
  });
}

int ml_train_model_get_layer(ml_train_model_h model, const char* layer_name,
                             ml_train_layer_h* layer) {
  return guard([&] {
    const Locked<ModelObject> owner(model);
    required(layer, "layer");
    auto object = std::make_shared<LayerObject>();
    owner->model.getLayer(required(layer_name, "layer_name"), &object->part);
    void*& handle = owner->layers[object->part.get()];
    if (handle == nullptr) handle = add_handle(std::move(object), model);
    *layer = handle;
  });
}

int ml_train_model_set_optimizer(ml_train_model_h model, ml_train_optimizer_h optimizer) {
  return guard([&] {
    const Locked<ModelObject> owner(model);
    const Unowned<OptimizerObject> object(optimizer);
    require_uncompiled(owner->model, "set the optimizer");
    owner->model.setOptimizer(object->part);
    set_owner(std::exchange(owner->optimizer, optimizer), nullptr);
    set_owner(optimizer, model);
  });
}

int ml_train_model_set_dataset(ml_train_model_h model, ml_train_dataset_h dataset) {
  return guard([&] {
    const Locked<ModelObject> owner(model);
    const Unowned<DatasetObject> object(dataset);
    if (!object->sources[ML_TRAIN_DATASET_MODE_TRAIN])
      throw nntrainer::invalid("the dataset has no source to train on; add one first");
    owner->model.setDatasets(object->sources);
    set_owner(std::exchange(owner->dataset, dataset), nullptr);
    set_owner(dataset, model);
  });
}

NNTRAINER_WITH_PROPERTIES(ml_train_model_compile, compile)
NNTRAINER_WITH_PROPERTIES(ml_train_model_run, run)

int ml_train_model_get_summary(ml_train_model_h model, ml_train_summary_type_e verbosity,
                               char** summary) {
  return with_model(model, [&](const train::Model& self) {
    required(summary, "summary");
    char* text = strdup(summary_of(self, number_of(verbosity)).c_str());
    if (text == nullptr) throw std::bad_alloc();
    *summary = text;
  });
}

int ml_train_model_get_input_tensors_info(ml_train_model_h model, ml_tensors_info_h* info) {
  return with_model(model, [&](const train::Model& self) {
    required(info, "info");
    *info = make_info(self.getInputDimension()).release();
  });
}

int ml_train_model_get_output_tensors_info(ml_train_model_h model, ml_tensors_info_h* info) {
  return with_model(model, [&](const train::Model& self) {
    required(info, "info");
    *info = make_info(self.getOutputDimension()).release();
  });
}

int ml_train_model_get_weight(ml_train_model_h model, const char* layer_name,
                              ml_tensors_data_h* weight, ml_tensors_info_h* info) {
  return with_model(model, [&](train::Model& self) {
    get_weights(self.getWeights(required(layer_name, "layer_name")), required(weight, "weight"),
                required(info, "info"));
  });
}

int ml_train_model_save(ml_train_model_h model, const char* file_path,
                        ml_train_model_format_e format) {
  return with_model(model, [&](train::Model& self) {
    self.save(required(file_path, "file_path"), static_cast<train::ModelFormat>(number_of(format)));
  });
}

int ml_train_model_load(ml_train_model_h model, const char* file_path,
                        ml_train_model_format_e format) {
  return with_model(model, [&](train::Model& self) {
    self.load(required(file_path, "file_path"), static_cast<train::ModelFormat>(number_of(format)));
  });
}
