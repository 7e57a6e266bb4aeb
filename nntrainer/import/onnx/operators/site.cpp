#include "import/onnx/operators/site.h"

#include <algorithm>

#include "base/numbers.h"
#include "import/backbone/weights.h"
#include "import/graph/evaluate.h"
#include "import/source/narrow_codes.h"
#include "layers/lora.h"
#include "ops/elementwise.h"
#include "ops/guard.h"
#include "ops/shape.h"

namespace nntrainer::onnx {
namespace {

constexpr int64_t kLargestKnown = 64;
/// Polynomials would otherwise double with each node of a hostile file.
constexpr size_t kLongestFormula = 400;

std::optional<Known> known_from(const Tensor& tensor) {
  if (is_float(tensor.dtype()) || tensor.shape().rank() > 1 || tensor.count() > kLargestKnown)
    return std::nullopt;
  std::vector<int64_t> numbers(tensor.count());
  decode_numbers(NumberFormat::of(tensor.dtype()), tensor.raw(), tensor.count(), numbers.data());
  // Larger ones were not decoded exactly.
  if (tensor.dtype() == DType::kU64 && std::count(numbers.begin(), numbers.end(), INT64_MAX) > 0)
    return std::nullopt;
  return Known{{numbers.begin(), numbers.end()}, tensor.shape().rank() == 0, tensor.dtype()};
}

Value known_value(const Import& import, const Known& known) {
  Graph& graph = import.scope.graph();
  if (known.elements.empty()) throw unsupported("computing with an empty tensor");
  Values parts;
  for (const Dim& element : known.elements)
    parts.push_back(reshape(integer_value(graph, element), {1}));
  Value all = cast(known.is_scalar ? reshape(parts[0], {}) : concat(parts, 0), known.dtype);
  if (const std::optional<Tensor> numbers = evaluate(all, kLargestKnown))
    return constant(graph, *numbers);
  if (to_string(known.elements).find('/') == std::string::npos) return all;
  for (const Dim& dividend : import.dividends) {
    all = guarded(all, less_equal(integer_value(graph, 0), integer_value(graph, dividend)),
                  cat("Div or Mod of ", dividend, " is not supported where that is negative"));
  }
  return all;
}

void require_simple(const Dims& dims) {
  for (const Dim& dim : dims) {
    if (!dim.is_constant() && to_string(dim).size() > kLongestFormula)
      throw unsupported("an extent with a formula of over ", kLongestFormula, " characters");
  }
}

}  // namespace

Value integer_value(Graph& graph, const Dim& number) {
  return dim_value(graph, number, DType::kI64);
}

Operand::Operand(const TensorSource& tensor) : stored(&tensor) {
  if (tensor.shape == Shape{0}) {
    known = Known{{}, false, computed_type(tensor.type)};
  } else if (tensor.shape.count() > 0 && tensor.shape.count() <= kLargestKnown) {
    known = known_from(widened(tensor).load());
  }
}

void Import::define(const std::string& name, Operand operand) {
  if (operand.known) {
    require_simple(operand.known->elements);
    if (std::ssize(operand.known->elements) > kLargestKnown)
      operand = known_value(*this, *operand.known);
  } else if (operand.value) {
    require_simple(operand.value.dims());
    if (const std::optional<Tensor> tensor = evaluate(operand.value, kLargestKnown)) {
      operand.value = constant(scope.graph(), *tensor);
      operand.known = known_from(*tensor);
    }
  }
  if (excerpt.tensors.contains(name) || !operands.emplace(name, std::move(operand)).second)
    throw invalid("two tensors are named ", name);
}

Operand& Import::find(const std::string& name) {
  if (const auto defined = operands.find(name); defined != operands.end()) return defined->second;
  const auto stored = excerpt.tensors.find(name);
  if (stored == excerpt.tensors.end())
    throw invalid("the tensor ", name, " is read before any node makes it");
  return operands[name] = Operand(*stored->second);
}

Value Import::value_of(const std::string& name, std::optional<Role> role, const Axes& layout) {
  Operand& operand = find(name);
  if (operand.value) return operand.value;
  if (operand.deferred) return operand.value = operand.deferred(layout);
  if (operand.known) return operand.value = known_value(*this, *operand.known);
  return operand.value = stored_value(scope, excerpt, name, role, layout);
}

const std::string& Site::input_name(int index) const {
  if (!has(index)) throw invalid("operand ", index, " is missing");
  return node_.inputs[index];
}

bool Site::is_trained(int index) const {
  return import_.excerpt.trained_tensors.contains(input_name(index));
}

void Site::note_dividend(const Dim& number) const {
  if (to_string(number).find('-') != std::string::npos) import_.dividends.push_back(number);
}

Dims Site::dims(int index) const {
  const Operand& x = operand(index);
  if (x.known) return x.known->is_scalar ? Dims() : Dims{std::ssize(x.known->elements)};
  return x.stored != nullptr ? to_dims(x.stored->shape)
                             : import_.value_of(input_name(index)).dims();
}

DType Site::dtype(int index) const {
  const Operand& x = operand(index);
  if (x.known) return x.known->dtype;
  return x.stored != nullptr ? computed_type(widened(*x.stored).type)
                             : import_.value_of(input_name(index)).dtype();
}

Value Site::in(int index) const {
  return code_type_ && dtype(index) == *code_type_ ? codes(index)
                                                   : import_.value_of(input_name(index));
}

Value Site::codes(int index) const {
  const Value twin = operand(index).codes;
  return twin ? twin : cast(import_.value_of(input_name(index)), DType::kF32);
}

const Values& Site::once(const std::string& name, const std::function<Values()>& declare) const {
  if (!import_.declared.contains(name)) import_.declared[name] = declare();
  return import_.declared[name];
}

Value Site::with_adapter(Value x, Value y) const {
  if (!is_adapted()) return y;
  const Values& matrices = once(cat("the adapter of ", node_.outputs[0]), [&] {
    const auto [down, up] = declare_adapter(scope(), x.dim(-1).value(), y.dim(-1).value(),
                                            {.prefix = cat(full_name(node_), ".")});
    return Values{down, up};
  });
  return y + low_rank_term(x, matrices[0], matrices[1], adapter_scale(scope()));
}

Value Site::weight(int index, Role role, const Axes& layout) const {
  const Value x = import_.value_of(input_name(index), role, layout);
  return layout.rank() > 0 ? transpose(x, layout) : x;
}

Dims Site::list(int index) const {
  if (const std::optional<Known>& known = operand(index).known) return known->elements;
  throw Error(Code::kNotSupported, input_name(index),
              " must be a few integers that follow from the shapes alone; if the model has "
              "symbolic extents, export it with fixed ones");
}

Dims Site::list(int index, std::string_view attribute) const {
  if (has(index)) return list(index);
  const auto numbers = get<std::vector<int64_t>>(attribute, {});
  return {numbers.begin(), numbers.end()};
}

std::vector<int64_t> Site::integers(int index, std::string_view attribute) const {
  std::vector<int64_t> numbers;
  for (const Dim& number : list(index, attribute)) numbers.push_back(number.value());
  return numbers;
}

std::vector<float> Site::reals(int index) const {
  if (!has(index)) return {};
  const Operand& given = operand(index);
  if (product(dims(index)) == 0) return {};
  const std::optional<Tensor> tensor =
      given.stored != nullptr ? widened(*given.stored).load() : evaluate(in(index), kLargestKnown);
  if (!tensor) throw unsupported(input_name(index), " depends on the data, which");
  std::vector<float> numbers(tensor->count());
  decode_numbers(NumberFormat::of(tensor->dtype()), tensor->raw(), tensor->count(), numbers.data());
  return numbers;
}

}  // namespace nntrainer::onnx
