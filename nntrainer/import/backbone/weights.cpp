#include "import/backbone/weights.h"

#include "base/numbers.h"
#include "graph/leaf.h"
#include "import/source/narrow_codes.h"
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

/// Declares the tensor, stored as `transpose(tensor, layout)`, and gives it with its own axes.
Value declared(Scope& scope, Parameter parameter, const std::shared_ptr<const TensorSource>& tensor,
               const Axes& layout, bool trains) {
  const bool is_moved = layout.rank() > 0;
  if (is_moved) check_permutation(layout, tensor->shape.rank());
  parameter.shape = is_moved ? permuted(tensor->shape, layout) : tensor->shape;
  parameter.dtype = computed_type(tensor->type);
  if (is_moved) parameter.torch_axes = inverse_permutation(layout);
  parameter.stored = [tensor, layout, is_moved, trains] {
    return is_moved || trains ? tensor->copy(layout) : tensor->load();
  };
  parameter.on_file = file_tensor(tensor, {parameter.dtype, parameter.shape}, layout);
  const Value kept = scope.parameter(std::move(parameter), trains);
  return is_moved ? transpose(kept, inverse_permutation(layout)) : kept;
}

}  // namespace

Value stored_value(Scope& scope, const Excerpt& excerpt, const std::string& name,
                   std::optional<Role> role, const Axes& layout) {
  const std::shared_ptr<const TensorSource> tensor = hold(excerpt, name);
  if (is_half_byte(tensor->type)) return constant(scope.graph(), widened(*tensor).load());
  if (is_constant(name, *tensor, role)) return constant(scope.graph(), tensor->load_constant());
  const Role kind = role.value_or(tensor->shape.rank() > 1 ? Role::kWeight : Role::kScale);
  const bool trains =
      excerpt.trained_tensors.contains(name) || (excerpt.trains_biases && kind == Role::kBias);
  return declared(scope, {name, kind, {}}, tensor, layout, trains);
}

Value frozen_integers(Scope& scope, const Excerpt& excerpt, const std::string& name,
                      const Axes& layout) {
  std::shared_ptr<const TensorSource> tensor = hold(excerpt, name);
  if (is_half_byte(tensor->type)) tensor = std::make_shared<TensorSource>(widened(*tensor));
  return declared(scope, {name, Role::kStatistic, {}}, tensor, layout, false);
}

Value stored_codes(Scope& scope, const Excerpt& excerpt, const std::string& name) {
  std::shared_ptr<const TensorSource> tensor = hold(excerpt, name);
  if (signed_offset(tensor->type) != 0) tensor = std::make_shared<TensorSource>(as_signed(*tensor));
  Parameter parameter{name, Role::kStatistic, {tensor->byte_count()}};
  parameter.dtype = DType::kU8;
  parameter.stored = [tensor] { return tensor->load_bytes(); };
  parameter.on_file = file_tensor(tensor, {DType::kU8, parameter.shape});
  return scope.parameter(std::move(parameter), false);
}

Value scaled_bias(Scope& scope, const Excerpt& excerpt, const std::string& name,
                  std::vector<float> scales) {
  const std::shared_ptr<const TensorSource> tensor = hold(excerpt, name);
  if (scales.size() != 1 && std::ssize(scales) != tensor->shape.count())
    throw invalid("the bias ", name, " has ", tensor->shape.count(), " numbers, but ",
                  scales.size(), " scales");
  Parameter parameter{name, Role::kBias, tensor->shape};
  parameter.stored = [tensor, scales = std::move(scales)] {
    const Tensor codes = tensor->load();
    Tensor bias = Tensor::uninitialized(codes.shape());
    decode_numbers(NumberFormat::of(codes.dtype()), codes.raw(), codes.count(), bias.data());
    for (int64_t i = 0; i < bias.count(); ++i) bias.data()[i] *= scales[i % scales.size()];
    return bias;
  };
  return scope.parameter(std::move(parameter),
                         excerpt.trains_biases || excerpt.trained_tensors.contains(name));
}

}  // namespace nntrainer
