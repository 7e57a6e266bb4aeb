#pragma once

#include <optional>

#include "data/preprocessing/preprocessing.h"
#include "formats/safetensors.h"
#include "model/model.h"
#include "model/weights/layer_keys.h"

namespace nntrainer {

/// What weights need besides their numbers. It is the metadata of their file.
struct Meaning {
  /// Absent for weights that were not trained here, which then follow the model file.
  std::optional<Preprocessing> preprocessing{};
  /// Whether training used `preprocessing`, so that it may not change.
  bool trained = false;
  int64_t head_width = 0;  // once classes have been added
  /// While the classes that were added have not trained: how many there were before.
  int64_t old_classes = 0;
  /// Of the features as the weights give them now. Null if there are none.
  StoredStatistics statistics{};
  Metadata others{};  // the application's own

  /// With what a file says of its model, which is the model's to keep.
  struct Stored;
  /// Throws if the metadata is damaged.
  static Stored read(Metadata metadata);
  Metadata write(const Model& model) const;
  /// What reading and writing that metadata takes beyond the budget's allowances.
  static int64_t working_bytes(const Metadata& metadata);

  /// Of weights that were saved from a model file without one. Else empty.
  static std::string input_shape(const Metadata& metadata);

  /// Throws if a .bin file and the model file together would not give these weights their meaning.
  void require_fits_bin(const Description& description, const std::string& path) const;
};

struct Meaning::Stored {
  Meaning meaning;
  Measurements measurements{};
  LayerKeys layers{};
};

}  // namespace nntrainer
