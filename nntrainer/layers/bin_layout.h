#pragma once

#include "layers/assembly.h"

namespace nntrainer {

/// Collects what a .bin file holds, from layers that are added in canonical order.
class BinLayout {
 public:
  /// Adds the layer that `assembly` has just built.
  void add(const Assembly& assembly, bool trainable);
  std::vector<BinTensor> finish();

 private:
  std::vector<std::vector<BinTensor>> layers_;
  std::map<std::string, size_t> places_;  // in `layers_`, by the owner of the weights
};

}  // namespace nntrainer
