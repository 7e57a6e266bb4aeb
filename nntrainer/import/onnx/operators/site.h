#pragma once

#include "graph/leaf.h"
#include "import/graph/exact_float.h"
#include "import/graph/fixed_batch.h"
#include "import/onnx/file/file.h"
#include "import/source/excerpt.h"
#include "layers/layer.h"

namespace nntrainer::onnx {

/// A few integers or booleans that are known, perhaps in symbols, while the graph is built.
/// A file's shape arithmetic is done on these and never reaches the graph.
struct Known {
  Dims elements;
  bool is_scalar = false;
  DType dtype = DType::kI64;
};

/// What a name in the file stands for. A stored tensor becomes a value when it is first read as
/// one.
struct Operand {
  Operand(Value computed = {}) : value(computed) {}
  Operand(Known numbers) : known(std::move(numbers)) {}
  explicit Operand(const TensorSource& tensor);

  Value value;
  std::optional<Known> known;
  const TensorSource* stored = nullptr;
  /// Of a tensor of quantised codes: the same numbers as float32, which gradients can pass through.
  Value codes{};
  /// Makes `value` when it is first read, computing it with the axes in that order.
  std::function<Value(const Axes& layout)> deferred{};
};

/// The state of one import.
struct Import {
  Scope& scope;
  const Excerpt& excerpt;
  FixedBatch batch;
  Bindings large_extents;  // for telling the sign of a symbolic number
  std::map<std::string, Operand> operands{};
  /// Symbolic numbers that were divided as if they were never negative.
  Dims dividends{};
  /// Whether products with codes must add no rounding to the file's own, as where it rounds
  /// activations.
  bool is_exact = false;
  /// Whether a Slice may stop at the end of a symbolic axis, and whether one has been made to.
  bool clamps_slices = true;
  bool has_clamped = false;
  /// Parameters that are no operand, each of which can be declared only once.
  std::map<std::string, Values> declared{};

  /// Gives the name its meaning. Whatever small result can be computed now is.
  void define(const std::string& name, Operand operand);
  Operand& find(const std::string& name);
  /// `role` and `layout` are for `stored_value`.
  Value value_of(const std::string& name, std::optional<Role> role = {}, const Axes& layout = {});
};

/// One node while it is imported. The getters throw if the file lacks what they ask for.
class Site {
 public:
  /// `in` gives the operands of the type `code_type` as their `codes`.
  Site(Import& import, const FileNode& node, std::optional<DType> code_type = {})
      : import_(import), node_(node), code_type_(code_type) {}

  const FileNode& node() const { return node_; }
  Scope& scope() const { return import_.scope; }
  Graph& graph() const { return scope().graph(); }
  int64_t opset() const { return node_.opset > 0 ? node_.opset : import_.excerpt.file->opset; }
  Import& state() const { return import_; }
  const Excerpt& excerpt() const { return import_.excerpt; }
  FixedBatch& batch() const { return import_.batch; }
  bool is_adapted() const { return import_.excerpt.adapted_nodes.contains(&node_); }
  bool is_negative(const Dim& number) const { return number.bind(import_.large_extents) < 0; }
  void note_dividend(const Dim& number) const;

  int size() const { return static_cast<int>(node_.inputs.size()); }
  bool has(int index) const { return index < size() && !node_.inputs[index].empty(); }
  Operand& operand(int index) const { return import_.find(input_name(index)); }
  bool is_trained(int index) const;
  // These two make no parameter of a stored tensor, and also serve an empty one.
  Dims dims(int index = 0) const;
  DType dtype(int index = 0) const;
  Value in(int index = 0) const;
  /// As float32.
  Value codes(int index) const;
  /// The operand with its axes in the order `layout`. If it is stored, that is how it is kept.
  Value weight(int index, Role role, const Axes& layout = {}) const;
  /// Absent if the operand is.
  Value bias(int index) const { return has(index) ? weight(index, Role::kBias) : Value(); }

  /// What `declare` gave when it was first asked for under that name.
  const Values& once(const std::string& name, const std::function<Values()>& declare) const;
  /// `y` is the node's product of `x`. Adds an adapter's term if the node has one.
  Value with_adapter(Value x, Value y) const;

  // Operands that must not depend on the data.
  Dims list(int index) const;
  std::vector<float> reals(int index) const;
  /// Older operator sets have an attribute where newer ones have an operand. Empty if neither is.
  Dims list(int index, std::string_view attribute) const;
  std::vector<int64_t> integers(int index, std::string_view attribute) const;

  bool has(std::string_view attribute) const { return node_.attributes.contains(attribute); }
  template <typename T>
  T get(std::string_view attribute, T fallback) const {
    return attribute_of(node_, attribute, std::move(fallback));
  }
  int64_t integer(std::string_view attribute, int64_t fallback) const {
    return get(attribute, fallback);
  }
  double real(std::string_view attribute, float fallback) const { return get(attribute, fallback); }
  std::string text(std::string_view attribute, std::string fallback) const {
    return get(attribute, std::move(fallback));
  }
  /// The attribute `axis`, counted from the front.
  int axis(Value x, int64_t fallback) const {
    return resolve_axis(integer("axis", fallback), x.rank());
  }

 private:
  const std::string& input_name(int index) const;

  Import& import_;
  const FileNode& node_;
  std::optional<DType> code_type_;
};

template <typename... Parts>
Error unsupported(const Parts&... parts) {
  return Error(Code::kNotSupported, parts..., " is not supported");
}

/// As an i64 of rank 0.
Value integer_value(Graph& graph, const Dim& number);
/// A constant of rank 1.
template <typename T>
Value vector_value(Graph& graph, std::vector<T> numbers) {
  return constant(graph,
                  Tensor::borrow(numbers.data(), {std::ssize(numbers)}, kDTypeOf<T>).clone());
}

}  // namespace nntrainer::onnx
