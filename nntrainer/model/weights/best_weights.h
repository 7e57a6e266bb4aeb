#pragma once

#include "model/weights/weights.h"

namespace nntrainer {

/// A copy of the tensors that training changes. It lies in a Spool, so it takes next to no memory.
class BestWeights {
 public:
  /// Of their names in a checkpoint.
  static constexpr std::string_view kPrefix = "@best.";

  explicit BestWeights(Model& model);

  /// If this throws, the earlier copy stays.
  void capture();
  void restore() const;

  /// For a checkpoint. They hold until the next `capture`.
  std::vector<TensorSource> stored() const;
  void load(const SafetensorsFile& checkpoint);

 private:
  Model& model_;
  std::vector<const Parameter*> parameters_;
  Spool bytes_;
};

}  // namespace nntrainer
