#pragma once

#include "import/onnx/file/file.h"
#include "import/source/connections.h"

namespace nntrainer::onnx {

using Name = std::string;  // of a tensor; empty for an absent one
using Names = std::vector<Name>;
using Integers = std::vector<int64_t>;

/// Spells one node of a file in the operators that the importer has, as of operator set 21. So a
/// fused, quantised or TFLite operator needs no maths of its own, and is cut, adapted and traced
/// like the rest.
class Speller {
 public:
  explicit Speller(const FileNode& node) : node_(node) {}

  const FileNode& node() const { return node_; }
  /// Empty if the operand is absent.
  Name in(size_t index = 0) const {
    return index < node_.inputs.size() ? node_.inputs[index] : Name();
  }
  bool has(size_t index) const { return !in(index).empty(); }
  template <typename T>
  T get(std::string_view attribute, T fallback) const {
    return attribute_of(node_, attribute, std::move(fallback));
  }
  int64_t integer(std::string_view attribute, int64_t fallback) const {
    return get(attribute, fallback);
  }
  /// Those of the node's attributes that the space-separated list names.
  Attributes kept(std::string_view names) const;

  // Each adds a step, and gives the names of its results.
  Name add(std::string_view type, Names inputs, Attributes attributes = {});
  Names add_several(size_t results, std::string_view type, Names inputs,
                    Attributes attributes = {});
  Name integer_constant(int64_t number);
  Name integers(Integers numbers);
  Name real(float number);
  Name cast(const Name& x, StoredType type);
  /// x + y, or x alone if y is absent.
  Name plus(const Name& x, const Name& y);
  /// With its last two axes swapped.
  Name transposed(const Name& x);
  /// An operator for N:C:H:W, whose first operand and result are N:H:W:C. Our graph drops both
  /// transposes again.
  Name on_channels_last(std::string_view type, Names operands, Attributes attributes);
  /// Adds a tensor to the file, under its name.
  Name store(TensorSource tensor);

  /// Makes `x`, rather than the first result, what `cut` gives for the node's name.
  Name show(const Name& x);
  /// Makes `x` that result of the node.
  void give(const Name& x, size_t index = 0);

  /// Runs `spell`, and adds the steps to `nodes` and the tensors to `tensors`. If it throws or
  /// leaves a result out, a node that says so stands in: that matters only where a cut needs it.
  void run(const std::function<void()>& spell, std::vector<FileNode>& nodes,
           std::vector<TensorSource>& tensors);

 private:
  FileNode step(std::string_view type, Names inputs, Names outputs) const;

  const FileNode& node_;
  std::vector<FileNode> steps_;
  std::vector<TensorSource> tensors_;
  std::vector<bool> given_ = std::vector<bool>(node_.outputs.size());
  bool is_shown_ = false;
};

/// Why a node cannot be spelt, as the list of unsupported operators goes on after its type.
template <typename... Parts>
Error with(const Parts&... parts) {
  return Error(Code::kNotSupported, " with ", parts...);
}

/// Adds what spellers have stored to the file. Nodes that share a weight each store their view of
/// it.
void add_each_once(ModelFile& file, std::vector<TensorSource> tensors);

/// Takes the rounding off the probabilities that a quantised file ends in, so that they are known
/// for what they are, and add up to 1.
void keep_probabilities(ModelFile& file);

}  // namespace nntrainer::onnx
