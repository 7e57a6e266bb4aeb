#include <nntrainer-extensions.h>

#include <algorithm>
#include <limits>

#include "handles.h"
#include "samples.h"

namespace train = ml::train;

namespace nntrainer::capi {
namespace {

static_assert(NNTRAINER_MAX_RANK == kMaxRank);
constexpr double kNone = std::numeric_limits<double>::quiet_NaN();

/// Calls `use` with the list.
template <typename Use>
void with_list(const train::Model& model, int list, const Use& use) {
  switch (list) {
    case NNTRAINER_LIST_INPUTS:
      return use(model.inputs());
    case NNTRAINER_LIST_LABELS:
      return use(model.labels());
    case NNTRAINER_LIST_OUTPUTS:
      return use(model.outputs());
    case NNTRAINER_LIST_TENSORS:
      return use(model.tensors());
    case NNTRAINER_LIST_TRAINED:
      return use(model.trainedTensors());
    case NNTRAINER_LIST_CLASSES: {
      std::vector<train::TensorInfo> classes;
      for (std::string& name : model.classNames()) classes.push_back({std::move(name), {}});
      return use(classes);
    }
    default:
      throw invalid(list, " is none of nntrainer_list_e");
  }
}

const train::TensorInfo& entry_at(const std::vector<train::TensorInfo>& list, size_t index) {
  if (index >= list.size()) throw invalid("index ", index, " is not below ", list.size());
  return list[index];
}

void write_entry(const train::TensorInfo& info, nntrainer_entry_s* entry) {
  thread_local std::string name;
  required(entry, "entry");
  name = info.name;
  *entry = {name.c_str(), info.shape.rank(), {}};
  std::ranges::copy(info.shape, entry->shape);
}

/// Gives steps and epochs to one C callback.
class Follower {
 public:
  Follower(nntrainer_progress_cb callback, void* user_data)
      : callback_(callback), user_data_(user_data) {}

  void step(const Progress& now) {
    last_ = {now.epoch, now.epochs, now.step, now.samples, now.epoch_samples,
             now.loss,  kNone,      kNone,    false,       last_.tokens + now.tokens};
    if (callback_ != nullptr) callback_(&last_, user_data_);
  }

  void epoch(const EpochStats& stats, int64_t epochs) {
    last_ = {stats.epoch,
             epochs,
             last_.step,
             last_.samples,
             last_.samples,
             stats.loss,
             stats.valid_loss.value_or(kNone),
             stats.classifies ? *stats.valid_accuracy : kNone,
             true,
             last_.tokens};
    if (callback_ != nullptr) callback_(&last_, user_data_);
  }

 private:
  nntrainer_progress_cb callback_;
  void* user_data_;
  nntrainer_progress_s last_{};
};

}  // namespace
}  // namespace nntrainer::capi

using namespace nntrainer::capi;

int nntrainer_model_construct_from_string(const char* ini, const char* directory,
                                          ml_train_model_h* model) {
  return guard([&] {
    required(model, "model");
    auto object = std::make_shared<ModelObject>();
    object->model.loadFromString(required(ini, "ini"), directory != nullptr ? directory : "");
    *model = add_handle(std::move(object));
  });
}

int nntrainer_model_set(ml_train_model_h model, const char* section, const char* key,
                        const char* value) {
  return with_model(model, [&](train::Model& self) {
    self.set(required(section, "section"), required(key, "key"), value != nullptr ? value : "");
  });
}

int nntrainer_model_set_threads(ml_train_model_h model, int threads) {
  return with_model(model, [&](train::Model& self) {
    self.set("model", "threads", threads != 0 ? nntrainer::cat(threads) : "");
  });
}

int nntrainer_model_set_memory_budget(ml_train_model_h model, size_t bytes) {
  return with_model(model, [&](train::Model& self) {
    self.set("model", "memory_budget", bytes != 0 ? nntrainer::cat(bytes) : "");
  });
}

int nntrainer_model_compile(ml_train_model_h model) {
  return with_model(model,
                    [](train::Model& self) { self.compile(train::ExecutionMode::INFERENCE); });
}

int nntrainer_model_count(ml_train_model_h model, nntrainer_list_e list, size_t* count) {
  return with_model(model, [&](const train::Model& self) {
    with_list(self, number_of(list),
              [&](const auto& entries) { *required(count, "count") = entries.size(); });
  });
}

int nntrainer_model_describe(ml_train_model_h model, nntrainer_list_e list, size_t index,
                             nntrainer_entry_s* entry) {
  return with_model(model, [&](const train::Model& self) {
    with_list(self, number_of(list),
              [&](const auto& entries) { write_entry(entry_at(entries, index), entry); });
  });
}

int nntrainer_model_describe_prediction(ml_train_model_h model, const nntrainer_samples_s* samples,
                                        size_t index, nntrainer_entry_s* entry) {
  return with_model(model, [&](train::Model& self) {
    const std::string name = entry_at(self.outputs(), index).name;
    write_entry({name, self.predictionShapes(input_arrays(samples))[index]}, entry);
  });
}

int nntrainer_model_get_tensor(ml_train_model_h model, const char* name, float* values,
                               size_t count) {
  return with_model(model, [&](train::Model& self) {
    self.getTensor(required(name, "name"),
                   {count > 0 ? required(values, "values") : values, count});
  });
}

int nntrainer_model_set_tensor(ml_train_model_h model, const char* name, const float* values,
                               size_t count) {
  return with_model(model, [&](train::Model& self) {
    self.setTensor(required(name, "name"),
                   {count > 0 ? required(values, "values") : values, count});
  });
}

int nntrainer_model_add_class(ml_train_model_h model, const char* name) {
  return with_model(model, [&](train::Model& self) { self.addClass(name != nullptr ? name : ""); });
}

int nntrainer_model_match_columns(ml_train_model_h model, nntrainer_list_e list,
                                  const char* const* names, size_t count, bool training,
                                  size_t* order, size_t* used) {
  return with_model(model, [&](train::Model& self) {
    required(order, "order");
    required(used, "used");
    std::vector<std::string> given;
    for (const char* name : std::span(required(names, "names"), count))
      given.emplace_back(required(name, "a name"));
    const bool labels = number_of(list) == NNTRAINER_LIST_LABELS;
    if (!labels && number_of(list) != NNTRAINER_LIST_INPUTS)
      throw nntrainer::invalid("only inputs and labels have columns");
    const std::vector<size_t> found = self.matchColumns(
        labels ? nntrainer::Columns::kLabels : nntrainer::Columns::kInputs, given, training);
    if (found.size() > count) throw nntrainer::invalid("the model takes a column twice");
    *used = std::ranges::copy(found, order).out - order;
  });
}

int nntrainer_dataset_add_memory(ml_train_dataset_h dataset, ml_train_dataset_mode_e mode,
                                 const nntrainer_samples_s* samples) {
  return guard([&] { set_source(dataset, number_of(mode), dataset_of(samples)); });
}

int nntrainer_model_fit(ml_train_model_h model, const nntrainer_samples_s* train,
                        const nntrainer_samples_s* valid, nntrainer_progress_cb callback,
                        void* user_data) {
  return with_model(model, [&](train::Model& self) {
    Follower follower(callback, user_data);
    const nntrainer::FitResult result = self.fit(
        dataset_or_null(train).get(), dataset_or_null(valid).get(),
        [&](const nntrainer::Progress& now) { follower.step(now); },
        [&](const nntrainer::EpochStats& stats) {
          follower.epoch(stats, self.getTrainingStats().max_epoch);
        });
    if (result.ending == nntrainer::Ending::kCancelled) throw train::Cancelled();
  });
}

int nntrainer_model_train_step(ml_train_model_h model, const nntrainer_samples_s* samples,
                               float* loss) {
  return with_model(model, [&](train::Model& self) {
    const float before = self.trainStep(*dataset_of(samples));
    if (loss != nullptr) *loss = before;
  });
}

int nntrainer_model_predict(ml_train_model_h model, const nntrainer_samples_s* samples,
                            const nntrainer_output_s* outputs, size_t output_count) {
  return with_model(model, [&](train::Model& self) {
    std::vector<std::span<float>> room;
    for (const nntrainer_output_s& output : std::span(required(outputs, "outputs"), output_count))
      room.emplace_back(required(output.data, "an output's data"), output.count);
    self.predict(input_arrays(samples), room);
  });
}

int nntrainer_model_cancel(ml_train_model_h model) {
  return guard([&] { find<ModelObject>(model)->model.cancel(); });
}

int nntrainer_model_pause(ml_train_model_h model) {
  return guard([&] { find<ModelObject>(model)->model.pause(); });
}

int nntrainer_model_resume(ml_train_model_h model) {
  return guard([&] { find<ModelObject>(model)->model.resume(); });
}

int nntrainer_model_release_memory(ml_train_model_h model) {
  return with_model(model, [](train::Model& self) { self.releaseMemory(); });
}

int nntrainer_model_get_epoch(ml_train_model_h model, int64_t* epoch) {
  return with_model(
      model, [&](const train::Model& self) { *required(epoch, "epoch") = self.getCurrentEpoch(); });
}

int nntrainer_model_save_weights(ml_train_model_h model, const char* path, nntrainer_save_e what) {
  return with_model(model, [&](train::Model& self) {
    required(path, "path");
    if (number_of(what) == NNTRAINER_SAVE_WEIGHTS) return self.saveWeights(path);
    if (number_of(what) == NNTRAINER_SAVE_CHECKPOINT) return self.saveCheckpoint(path);
    if (number_of(what) == NNTRAINER_SAVE_DELTA) return self.saveDelta(path);
    throw nntrainer::invalid(number_of(what), " is none of nntrainer_save_e");
  });
}

int nntrainer_model_load_weights(ml_train_model_h model, const char* path, bool partial) {
  return with_model(model,
                    [&](train::Model& self) { self.loadWeights(required(path, "path"), partial); });
}

int nntrainer_model_load_weights_from_descriptor(ml_train_model_h model, int descriptor,
                                                 int64_t offset, int64_t length, const char* name,
                                                 bool partial) {
  return with_model(model, [&](train::Model& self) {
    self.loadWeights(nntrainer::InputFile(descriptor, offset, length, required(name, "name")),
                     partial);
  });
}

int nntrainer_attach_file(const char* path, int descriptor, int64_t offset, int64_t length) {
  return guard(
      [&] { nntrainer::attach_file({descriptor, offset, length, required(path, "path")}); });
}

int nntrainer_attach_bytes(const char* path, const void* bytes, size_t count) {
  return guard([&] {
    nntrainer::attach_file(
        nntrainer::InputFile::in_memory(count > 0 ? required(bytes, "bytes") : bytes,
                                        static_cast<int64_t>(count), required(path, "path")));
  });
}

int nntrainer_set_scratch_folder(const char* folder) {
  return guard([&] { nntrainer::set_scratch_folder(folder != nullptr ? folder : ""); });
}

int nntrainer_detach_file(const char* path) {
  return guard([&] { nntrainer::detach_file(required(path, "path")); });
}

int nntrainer_model_export(ml_train_model_h model, const char* path, bool only_trained,
                           int quantized_bits) {
  return with_model(model, [&](train::Model& self) {
    self.exportTo(required(path, "path"), {only_trained, quantized_bits});
  });
}
