#include "import/backbone/weights.h"

#include "graph/leaf.h"
#include "layers/lora.h"
#include "ops/elementwise.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

/// Files do not tell weights from constants. Single numbers are taken for constants unless their
/// names say otherwise, and so are masks, which hold infinities.
bool is_constant(const std::string& name, const TensorSource& tensor, std::optional<Role> role) {
  if (computed_type(tensor.type) != DType::kF32 || tensor.shape.count() == 0) return true;
  if (role || name.ends_with("weight") || name.ends_with("bias")) return false;
  return tensor.shape.count() == 1 || !tensor.is_finite();
}

/// Holding the file keeps it parsed for the network of the other mode.
std::shared_ptr<const TensorSource> hold(const Excerpt& excerpt, const std::string& name) {
  return {excerpt.file, excerpt.tensors.at(name)};
}

}  // namespace

Value stored_value(Scope& scope, const Excerpt& excerpt, const std::string& name,
                   std::optional<Role> role, const Axes& layout) {
  const std::shared_ptr<const TensorSource> tensor = hold(excerpt, name);
  if (is_constant(name, *tensor, role)) return constant(scope.graph(), tensor->load_constant());

  const Shape& shape = tensor->shape;
  const bool is_moved = layout.rank() > 0;
  if (is_moved) check_permutation(layout, shape.rank());
  Parameter parameter{name, role.value_or(shape.rank() > 1 ? Role::kWeight : Role::kScale),
                      is_moved ? permuted(shape, layout) : shape};
  if (is_moved) parameter.torch_axes = inverse_permutation(layout);
  const bool trains = excerpt.trained_tensors.contains(name) ||
                      (excerpt.trains_biases && parameter.role == Role::kBias);
  parameter.stored = [tensor, layout, is_moved, trains] {
    return is_moved || trains ? tensor->copy(layout) : tensor->load();
  };
  parameter.on_file = file_tensor(tensor, {DType::kF32, parameter.shape}, layout);
  const Value kept = scope.parameter(std::move(parameter), trains);
  return is_moved ? transpose(kept, inverse_permutation(layout)) : kept;
}

Value stored_bytes(Scope& scope, const Excerpt& excerpt, const std::string& name) {
  const std::shared_ptr<const TensorSource> tensor = hold(excerpt, name);
  Parameter parameter{name, Role::kStatistic, {tensor->byte_count()}};
  parameter.dtype = DType::kU8;
  parameter.stored = [tensor] { return tensor->load_bytes(); };
  parameter.on_file = file_tensor(tensor, {DType::kU8, parameter.shape});
  return scope.parameter(std::move(parameter), false);
}

Value with_adapter(Scope& scope, const Excerpt& excerpt, const FileNode& node, Value x, Value y) {
  if (!excerpt.adapted_nodes.contains(&node)) return y;
  return y + low_rank_term(scope, x, y.dim(-1).value(), {.prefix = cat(full_name(node), ".")});
}

}  // namespace nntrainer
