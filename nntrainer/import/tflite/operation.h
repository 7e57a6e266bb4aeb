#pragma once

#include "import/onnx/spelling/speller.h"
#include "import/tflite/tensors.h"

namespace nntrainer::tflite {

using onnx::Integers;
using onnx::Name;
using onnx::Names;
using onnx::with;

/// The weights beside which each bias was first read.
using Partners = std::map<const TensorEntry*, const TensorEntry*>;

/// One operator of the file. Every tensor that is computed holds real numbers, and a quantised one
/// those that its codes stand for.
class Operation : public onnx::Speller {
 public:
  Operation(const FileNode& node, Partners& partners, std::vector<const TensorEntry*> inputs,
            std::vector<const TensorEntry*> outputs, Table options)
      : Speller(node),
        partners_(partners),
        inputs_(std::move(inputs)),
        outputs_(std::move(outputs)),
        options_(options) {}

  size_t operands() const { return inputs_.size(); }
  size_t results() const { return outputs_.size(); }
  const TensorEntry& tensor(size_t index = 0) const;
  const TensorEntry& result() const { return *outputs_.front(); }
  int64_t rank(size_t index = 0) const { return std::ssize(tensor(index).shape); }
  /// Throws if the file lets it vary.
  static int64_t extent(const TensorEntry& tensor, size_t axis);

  /// The operand as real numbers. Empty if it is absent.
  Name x(size_t index = 0);
  Names all();
  /// The same for the weights of a product with the first operand.
  Name weights(size_t index);
  /// The same for a bias, which is added to the product with `weights`.
  Name bias(size_t index, size_t weights = 1);
  /// As i64.
  Name indices(size_t index) { return cast(x(index), StoredType::kI64); }
  /// The numbers of an operand that must be stored.
  Integers stored_integers(size_t index) const;
  /// The same for one that is a single axis.
  int64_t axis(size_t index) const;

  // By the field's id in the operator's table of options.
  int64_t option(int field, int32_t fallback = 0) const {
    return options_.number<int32_t>(field, fallback);
  }
  int64_t byte_option(int field) const { return options_.number<uint8_t>(field); }
  float real_option(int field) const { return options_.number<float>(field); }
  Integers list_option(int field) const { return options_.integers<int32_t>(field); }

  /// With the activation that the option names.
  Name activated(const Name& y, int field);
  /// Makes `y` that result, rounded to its codes if it has any.
  void finish(const Name& y, size_t index = 0);
  /// The same for elements of the first operand, which are rounded already if it has the same
  /// codes.
  void finish_moved(const Name& y, size_t index = 0);

 private:
  Name dequantized(const TensorEntry& codes, const Name& stored);

  Partners& partners_;
  std::vector<const TensorEntry*> inputs_;  // null where absent
  std::vector<const TensorEntry*> outputs_;
  Table options_;
};

/// `x`, rounded to the codes of `tensor` if it has any.
Name rounded(onnx::Speller& s, const Name& x, const TensorEntry& tensor);

/// How one builtin operator is said in ONNX's.
struct Builtin {
  std::string_view name;
  void (*spell)(Operation& op);
  /// Which table of options it takes, by its number in the schema's union. 0 if it reads none.
  int options = 0;
};

using Builtins = std::vector<Builtin>;

// Each is defined in the file of its name.
Builtins elementwise_builtins();
Builtins network_builtins();
Builtins shape_builtins();

}  // namespace nntrainer::tflite
