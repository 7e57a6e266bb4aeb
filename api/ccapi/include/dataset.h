/// @file
/// Sources of samples for the C++ API.
#pragma once

#include <common.h>

#include <concepts>
#include <utility>

#include "data/samples/dataset.h"
#include "model/samples.h"

namespace ml::train {

/// As `ml_train_datagen_cb`.
using datagen_cb = std::function<int(float** input, float** label, bool* last, void* user_data)>;

/// The path tells what kind of file or folder it is, so `FILE` and `DIR` mean the same.
enum class DatasetType { GENERATOR, FILE, DIR };

enum class DatasetModeType : int {
  MODE_TRAIN = ML_TRAIN_DATASET_MODE_TRAIN,
  MODE_VALID = ML_TRAIN_DATASET_MODE_VALID,
  MODE_TEST = ML_TRAIN_DATASET_MODE_TEST,
};

/// One source of samples. Its properties are the keys of [train_set].
class Dataset : public Part {
 public:
  /// Throws unless the file or folder can be opened.
  explicit Dataset(const std::string& path);
  Dataset(datagen_cb generator, void* user_data);
  /// Shares the tensors, which have the samples along axis 0.
  explicit Dataset(const nntrainer::Batch& samples);
  /// Texts, class names, sequences, sounds, chats or files, also beside arrays.
  Dataset(std::in_place_t, std::shared_ptr<const nntrainer::Samples> columns)
      : Part({"dataset"}), columns_(std::move(columns)) {}

  /// Null unless it was made from such.
  const nntrainer::Samples* columns() const { return columns_.get(); }
  bool isGenerator() const { return generator_ != nullptr; }
  /// Replaces what a generator is called with.
  void setUserData(void* user_data) { user_data_ = user_data; }

  /// The samples for a model with that layout. Null for columns and a file, which the model opens.
  std::shared_ptr<nntrainer::Dataset> samples(nntrainer::SampleLayout layout);

 private:
  nntrainer::Keys keys(const nntrainer::Section& section) const override;
  void check(const nntrainer::Section& section) const override;

  datagen_cb generator_;
  void* user_data_ = nullptr;
  std::shared_ptr<nntrainer::Dataset> samples_;
  std::shared_ptr<const nntrainer::Samples> columns_;
};

/// @param type `FILE` or `DIR`.
/// @param path Any file or folder of samples that the tool reads.
/// @param properties Keys of [train_set].
std::unique_ptr<Dataset> createDataset(DatasetType type, const std::string& path,
                                       const Properties& properties = {});
/// @param type `GENERATOR`.
/// @param generator Fills one sample in each call.
/// @param user_data Passed to it, and must outlive every run.
/// @param properties Keys of [train_set].
std::unique_ptr<Dataset> createDataset(DatasetType type, datagen_cb generator,
                                       void* user_data = nullptr,
                                       const Properties& properties = {});
/// @param samples Shared, not copied. Labels may be class numbers.
/// @param properties Keys of [train_set].
inline std::unique_ptr<Dataset> createDataset(const nntrainer::Batch& samples,
                                              const Properties& properties = {}) {
  auto dataset = std::make_unique<Dataset>(samples);
  dataset->setProperty(properties);
  return dataset;
}
/// @param samples Such as `Samples{{Column::texts(reviews)}, {Column::texts(moods)}}`.
/// @param properties Keys of [train_set].
template <std::same_as<nntrainer::Samples> Samples>  // so that a braced list means a Batch
std::unique_ptr<Dataset> createDataset(Samples samples, const Properties& properties = {}) {
  auto dataset = std::make_unique<Dataset>(
      std::in_place, std::make_shared<const nntrainer::Samples>(std::move(samples)));
  dataset->setProperty(properties);
  return dataset;
}

}  // namespace ml::train
