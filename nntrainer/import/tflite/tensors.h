#pragma once

#include "import/source/model_file.h"
#include "import/tflite/table.h"

namespace nntrainer::tflite {

/// What a file says of a tensor.
struct TensorEntry {
  std::string name;  // unique, and without the names of what was fused into it
  std::string full_name;
  StoredType type;
  std::vector<int64_t> shape;      // as the runtime has it until an input is resized
  std::vector<int64_t> signature;  // the same, with -1 where it may be
  std::vector<float> scales{};     // empty unless it holds codes
  std::vector<int64_t> zeros{};
  int64_t scaled_axis = 0;
  bool is_variable = false;
  std::optional<TensorSource> stored{};
  std::string obstacle{};  // what keeps it from being read
};

/// Wider integers are codes only as a bias.
inline bool holds_codes(const TensorEntry& tensor) {
  return !tensor.scales.empty() && bits_of(tensor.type) <= 16;
}

/// Those of a subgraph, in order.
std::vector<TensorEntry> read_tensors(const InputFile& file, const Table& model,
                                      const Table& graph);

/// The tensor of that shape whose other elements are zero. `sparsity` tells where `values` belong.
TensorSource densified(const TensorSource& values, const Shape& shape, const Table& sparsity);

}  // namespace nntrainer::tflite
