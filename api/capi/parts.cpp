// The functions of nntrainer.h for layers, optimizers, schedulers and datasets.

#include <nntrainer.h>

#include <cstring>
#include <utility>

#include "handles.h"
#include "properties.h"

namespace train = ml::train;

namespace nntrainer::capi {

Arguments Arguments::read(va_list list) {
  Arguments arguments;
  while (const char* text = va_arg(list, const char*)) {
    if (std::strcmp(text, "user_data") == 0) {
      arguments.user_data = required(va_arg(list, void*), "the pointer after \"user_data\"");
    } else {
      arguments.properties.emplace_back(text);
    }
  }
  return arguments;
}

Arguments Arguments::single(const char* text) {
  return text != nullptr ? Arguments{{text}} : Arguments{};
}

const train::Properties& Arguments::plain() const {
  if (user_data) throw invalid("user_data is for generators");
  return properties;
}

namespace {

size_t index_of(int mode) {
  if (mode < ML_TRAIN_DATASET_MODE_TRAIN || mode > ML_TRAIN_DATASET_MODE_TEST)
    throw invalid(mode, " is no dataset mode");
  return mode;
}

template <typename Kind, typename Part>
void create(void** handle, std::unique_ptr<Part> part) {
  required(handle, "the place for the handle");
  auto object = std::make_shared<Kind>();
  object->part = std::move(part);
  *handle = add_handle(std::move(object));
}

template <typename Kind>
int destroy(void* handle) {
  return guard([&] {
    const Unowned<Kind> object(handle);
    remove_handle(handle);
  });
}

template <typename Kind>
void set_properties(void* handle, const Arguments& arguments) {
  Locked<Kind>(handle)->part->setProperty(arguments.plain());
}

void set_source_properties(train::Dataset& source, const Arguments& arguments) {
  source.setProperty(source.isGenerator() ? arguments.properties : arguments.plain());
  if (arguments.user_data) source.setUserData(*arguments.user_data);
}

void set_mode_properties(void* dataset, int mode, const Arguments& arguments) {
  const Locked<DatasetObject> object(dataset);
  const std::shared_ptr<train::Dataset>& source = object->sources[index_of(mode)];
  if (!source) throw invalid("the dataset has no source for mode ", mode, "; add one first");
  set_source_properties(*source, arguments);
}

/// The deprecated constructors: the first argument is required, and the others may be null.
template <typename Argument, typename Make>
int create_dataset(void** dataset, const std::array<Argument, 3>& arguments, const Make& make) {
  return guard([&] {
    required(dataset, "dataset");
    required(arguments[0], "the source to train on");
    auto object = std::make_shared<DatasetObject>();
    for (size_t mode = 0; mode < arguments.size(); ++mode) {
      if (arguments[mode] != nullptr) object->sources[mode] = make(arguments[mode]);
    }
    *dataset = add_handle(std::move(object));
  });
}

}  // namespace

void set_source(void* dataset, int mode, std::shared_ptr<train::Dataset> source) {
  const Locked<DatasetObject> object(dataset);
  std::shared_ptr<train::Dataset>& place = object->sources[index_of(mode)];
  if (object->owner != nullptr) {
    find<ModelObject>(object->owner)
        ->model.setDataset(static_cast<train::DatasetModeType>(mode), source);
  }
  place = std::move(source);
}

}  // namespace nntrainer::capi

using namespace nntrainer::capi;

int ml_train_layer_create(ml_train_layer_h* layer, ml_train_layer_type_e type) {
  return guard([&] {
    create<LayerObject>(layer, train::createLayer(static_cast<train::LayerType>(number_of(type))));
  });
}

NNTRAINER_WITH_PROPERTIES(ml_train_layer_set_property, set_properties<LayerObject>)

int ml_train_layer_destroy(ml_train_layer_h layer) { return destroy<LayerObject>(layer); }

int ml_train_optimizer_create(ml_train_optimizer_h* optimizer, ml_train_optimizer_type_e type) {
  return guard([&] {
    create<OptimizerObject>(
        optimizer, train::createOptimizer(static_cast<train::OptimizerType>(number_of(type))));
  });
}

NNTRAINER_WITH_PROPERTIES(ml_train_optimizer_set_property, set_properties<OptimizerObject>)

int ml_train_optimizer_set_lr_scheduler(ml_train_optimizer_h optimizer,
                                        ml_train_lr_scheduler_h lr_scheduler) {
  return guard([&] {
    const Locked<OptimizerObject> owner(optimizer);
    const Unowned<SchedulerObject> scheduler(lr_scheduler);
    owner->part->setLearningRateScheduler(scheduler->part);
    set_owner(std::exchange(owner->scheduler, lr_scheduler), nullptr);
    set_owner(lr_scheduler, optimizer);
  });
}

int ml_train_optimizer_destroy(ml_train_optimizer_h optimizer) {
  return destroy<OptimizerObject>(optimizer);
}

int ml_train_lr_scheduler_create(ml_train_lr_scheduler_h* lr_scheduler,
                                 ml_train_lr_scheduler_type_e type) {
  return guard([&] {
    create<SchedulerObject>(lr_scheduler,
                            train::createLearningRateScheduler(
                                static_cast<train::LearningRateSchedulerType>(number_of(type))));
  });
}

NNTRAINER_WITH_PROPERTIES(ml_train_lr_scheduler_set_property, set_properties<SchedulerObject>)

int ml_train_lr_scheduler_destroy(ml_train_lr_scheduler_h lr_scheduler) {
  return destroy<SchedulerObject>(lr_scheduler);
}

int ml_train_dataset_create(ml_train_dataset_h* dataset) {
  return guard([&] {
    required(dataset, "dataset");
    *dataset = add_handle(std::make_shared<DatasetObject>());
  });
}

int ml_train_dataset_add_generator(ml_train_dataset_h dataset, ml_train_dataset_mode_e mode,
                                   ml_train_datagen_cb cb, void* user_data) {
  return guard([&] {
    set_source(dataset, number_of(mode), std::make_shared<train::Dataset>(cb, user_data));
  });
}

int ml_train_dataset_add_file(ml_train_dataset_h dataset, ml_train_dataset_mode_e mode,
                              const char* file) {
  return guard([&] {
    set_source(dataset, number_of(mode),
               train::createDataset(train::DatasetType::FILE, required(file, "file")));
  });
}

int ml_train_dataset_set_property_for_mode(ml_train_dataset_h dataset, ml_train_dataset_mode_e mode,
                                           ...) {
  va_list list;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wvarargs"  // the API puts an enumeration last; it has int's size
  va_start(list, mode);
#pragma GCC diagnostic pop
  const int status =
      guard([&] { set_mode_properties(dataset, number_of(mode), Arguments::read(list)); });
  va_end(list);
  return status;
}

extern "C" int ml_train_dataset_set_property_for_mode_with_single_param(
    ml_train_dataset_h dataset, ml_train_dataset_mode_e mode, const char* single_param) {
  return guard(
      [&] { set_mode_properties(dataset, number_of(mode), Arguments::single(single_param)); });
}

int ml_train_dataset_destroy(ml_train_dataset_h dataset) { return destroy<DatasetObject>(dataset); }

int ml_train_dataset_create_with_generator(ml_train_dataset_h* dataset,
                                           ml_train_datagen_cb train_cb,
                                           ml_train_datagen_cb valid_cb,
                                           ml_train_datagen_cb test_cb) {
  return create_dataset(
      dataset, std::array{train_cb, valid_cb, test_cb},
      [](ml_train_datagen_cb cb) { return std::make_shared<train::Dataset>(cb, nullptr); });
}

int ml_train_dataset_create_with_file(ml_train_dataset_h* dataset, const char* train_file,
                                      const char* valid_file, const char* test_file) {
  return create_dataset(
      dataset, std::array{train_file, valid_file, test_file},
      [](const char* file) { return train::createDataset(train::DatasetType::FILE, file); });
}

int ml_train_dataset_set_property(ml_train_dataset_h dataset, ...) {
  va_list list;
  va_start(list, dataset);
  const int status = guard([&] {
    const Locked<DatasetObject> object(dataset);
    const Arguments arguments = Arguments::read(list);
    for (const std::shared_ptr<train::Dataset>& source : object->sources) {
      if (source) set_source_properties(*source, arguments);
    }
  });
  va_end(list);
  return status;
}
