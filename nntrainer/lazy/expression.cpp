#include "lazy/expression.h"

#include <algorithm>
#include <unordered_map>

#include "compiler/passes/elementwise_fusion.h"
#include "ops/elementwise.h"
#include "ops/elementwise/elementwise_op.h"
#include "ops/shape.h"
#include "tensor/evaluate.h"

namespace nntrainer {

using kernels::Formula;
using kernels::Function;

struct Expression::Node {
  DType dtype;
  Shape shape;
  Tensor tensor{};       // of a leaf
  bool is_fill = false;  // `tensor` is then one constant number
  Function function{};
  std::vector<Expression> operands{};
  int depth = 0;
};

/// An expression as a schedule. Unlike a plan, it reads strided tensors and writes straight into
/// the caller's, so it runs here instead of in an arena.
class Expression::Lowering {
 public:
  Lowering(const Expression& root, bool simplify) : graph_(simplify) {
    const Value result = value_of(*root.node_);
    schedule_ = lower({inputs_, {result}}, {});
    if (!simplify) return;
    fuse_elementwise(schedule_);
    remove_dead_instructions(schedule_);
  }

  const std::vector<Instruction>& instructions() const { return schedule_.instructions; }

  void run(Tensor& out) const {
    std::vector<Tensor> values;
    values.reserve(schedule_.values.size());
    for (const ScheduledValue& value : schedule_.values)
      values.push_back(value.constant ? *value.constant : Tensor());
    for (size_t k = 0; k < tensors_.size(); ++k) values[schedule_.inputs[k]] = tensors_[k];
    const ValueId result = schedule_.outputs.front();
    if (instructions().empty()) {
      values[result].cast(values[result].dtype(), out);
      return;
    }
    const Uses uses(schedule_);
    for (int position = 0; position < std::ssize(instructions()); ++position) {
      const Instruction& instruction = instructions()[position];
      std::vector<const Tensor*> inputs;
      inputs.reserve(instruction.inputs.size());
      for (const ValueId x : instruction.inputs) inputs.push_back(&values[x]);
      const ValueId y = instruction.outputs.front();
      const BoundType& type = schedule_.values[y].type;
      // The only other op here is a broadcast, which is a copy.
      const auto* op = instruction.as<Elementwise>();
      evaluate(
          "the expression",
          op != nullptr ? op->formula() : Formula(Function::kCast, {&type.dtype, 1}, type.dtype),
          inputs, type.shape, y == result ? out : values[y]);
      for (const ValueId x : instruction.inputs) {
        if (uses.readers[x].back() == position) values[x] = {};
      }
    }
  }

 private:
  Value value_of(const Node& node) {
    Value& value = values_[&node];
    if (value) return value;
    if (node.is_fill)
      return value = broadcast_to(constant(graph_, node.tensor), to_dims(node.shape));
    if (node.operands.empty()) return value = input_for(node.tensor);
    Values operands;
    for (const Expression& operand : node.operands) operands.push_back(value_of(*operand.node_));
    return value = elementwise(node.function, std::move(operands), node.dtype);
  }

  /// Tensors that view the same elements in the same way are one input.
  Value input_for(const Tensor& tensor) {
    const int known = graph_.size();
    const Value value =
        input(graph_, cat(reinterpret_cast<uintptr_t>(tensor.raw()), " ", tensor.strides()),
              {tensor.dtype(), to_dims(tensor.shape())});
    if (graph_.size() > known) {
      inputs_.push_back(value);
      tensors_.push_back(tensor);
    }
    return value;
  }

  Graph graph_;
  std::unordered_map<const Node*, Value> values_;
  Values inputs_;
  std::vector<Tensor> tensors_;  // by input
  Schedule schedule_;
};

Expression::Expression(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

Expression::Expression(const Tensor& tensor)
    : Expression(Node{tensor.dtype(), tensor.shape(), tensor}) {
  require_elements("an expression", tensor);
}

Expression::Expression(Function function, std::vector<Expression> operands, DType cast_to) {
  Node node{{}, {}};
  std::vector<DType> dtypes;
  for (const Expression& operand : operands) {
    dtypes.push_back(operand.dtype());
    node.shape = broadcast_shapes(kernels::function_name(function), node.shape, operand.shape());
    node.depth = std::max(node.depth, operand.node_->depth + 1);
  }
  if (node.depth > kMaxDepth) {
    throw invalid("an expression nests at most ", kMaxDepth,
                  " operations; eval a part of it first");
  }
  node.shape.count();
  node.dtype = Formula(function, dtypes, cast_to).result_dtype();
  node.function = function;
  node.operands = std::move(operands);
  *this = Expression(std::move(node));
}

Expression Expression::full(const Shape& shape, Scalar value, DType dtype) {
  shape.count();
  return Expression(Node{dtype, shape, Tensor::full({}, value, dtype), true});
}

Expression Expression::one_hot(const Tensor& indices, int64_t classes, Scalar on, Scalar off,
                               DType dtype) {
  if (!is_integer(indices.dtype()) || classes < 1) {
    throw invalid("one_hot needs integers and at least one class, but got ", indices.dtype(),
                  " and ", classes);
  }
  const Tensor positions = Tensor::uninitialized({classes}, indices.dtype());
  for (int64_t k = 0; k < classes; ++k) positions.set({k}, k);
  return where({Function::kEqual, {indices.unsqueezed(-1), positions}}, full({}, on, dtype),
               full({}, off, dtype));
}

DType Expression::dtype() const { return node_->dtype; }
const Shape& Expression::shape() const { return node_->shape; }

Tensor Expression::eval() const {
  Tensor out;
  eval(out);
  return out;
}

Tensor& Expression::eval(Tensor& out, bool simplify) const {
  check_output("the expression", out, dtype(), shape());
  Lowering(*this, simplify).run(out);
  return out;
}

std::vector<std::string> Expression::passes() const {
  const Lowering lowering(*this, true);
  std::vector<std::string> names;
  for (const Instruction& instruction : lowering.instructions())
    names.emplace_back(instruction.op->name());
  return names;
}

}  // namespace nntrainer
