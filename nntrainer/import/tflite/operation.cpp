#include "import/tflite/operation.h"

#include <algorithm>

#include "base/numbers.h"

namespace nntrainer::tflite {
namespace {

constexpr int64_t kMostStoredIntegers = 1024;

}  // namespace

const TensorEntry& Operation::tensor(size_t index) const {
  if (index >= inputs_.size() || inputs_[index] == nullptr) throw with("no operand ", index);
  if (!inputs_[index]->obstacle.empty()) throw with(inputs_[index]->obstacle);
  return *inputs_[index];
}

int64_t Operation::extent(const TensorEntry& tensor, size_t axis) {
  if (axis >= tensor.shape.size() || tensor.shape[axis] < 1)
    throw with("a tensor of the shape ", join(tensor.shape, ":"));
  if (tensor.signature[axis] < 0) throw with("an extent that is not fixed");
  return tensor.shape[axis];
}

Name Operation::dequantized(const TensorEntry& codes, const Name& stored) {
  const bool has_zeros = std::ranges::any_of(codes.zeros, [](int64_t zero) { return zero != 0; });
  const Name scales = add("Constant", {}, {{"value_floats", codes.scales}});
  return add("DequantizeLinear", {stored, scales, has_zeros ? integers(codes.zeros) : ""},
             {{"axis", codes.shape.size() == 1 ? 0 : codes.scaled_axis}});
}

Name Operation::x(size_t index) {
  if (!has(index)) return {};
  const TensorEntry& given = tensor(index);
  if (given.is_variable) throw with("a variable");
  return given.stored && holds_codes(given) ? dequantized(given, given.name) : given.name;
}

Names Operation::all() {
  Names names;
  while (names.size() < operands()) names.push_back(x(names.size()));
  return names;
}

Name Operation::weights(size_t index) {
  const TensorEntry& given = tensor(index);
  // The first dynamic-range files call their signed bytes unsigned.
  if (!given.stored || given.type != StoredType::kU8 || tensor().type != StoredType::kF32)
    return x(index);
  TensorEntry signed_codes = given;
  signed_codes.zeros.clear();
  return dequantized(signed_codes, store({given.name + ".signed", StoredType::kI8,
                                          given.stored->shape, given.stored->bytes}));
}

Name Operation::bias(size_t index, size_t weights) {
  if (!has(index) || !tensor(index).stored) return x(index);
  const TensorEntry& given = tensor(index);
  // The converter merges biases that happen to be equal. Here each layer has its own again.
  const bool is_own = partners_.emplace(&given, &tensor(weights)).first->second == &tensor(weights);
  const Name name = is_own ? given.name
                           : store({tensor(weights).name + ".bias", given.type, given.stored->shape,
                                    given.stored->bytes});
  return given.scales.empty() ? name : dequantized(given, name);
}

Integers Operation::stored_integers(size_t index) const {
  const std::optional<TensorSource>& stored = tensor(index).stored;
  if (!stored || stored->shape.count() > kMostStoredIntegers ||
      (stored->type != StoredType::kI32 && stored->type != StoredType::kI64))
    throw with("an operand ", index, " that is not a few stored integers");
  Integers numbers(stored->shape.count());
  if (numbers.empty()) return numbers;
  const Tensor loaded = stored->load();
  decode_numbers(NumberFormat::of(loaded.dtype()), loaded.raw(), loaded.count(), numbers.data());
  return numbers;
}

int64_t Operation::axis(size_t index) const {
  const Integers numbers = stored_integers(index);
  if (numbers.size() != 1) throw with(numbers.size(), " axes");
  return numbers[0];
}

Name Operation::activated(const Name& y, int field) {
  enum Activation : uint8_t { kNone, kRelu, kWithinOne, kRelu6 };
  switch (byte_option(field)) {
    case kNone:
      return y;
    case kRelu:
      return add("Relu", {y});
    case kWithinOne:
      return add("Clip", {y}, {{"min", -1.0F}, {"max", 1.0F}});
    case kRelu6:
      return add("Clip", {y}, {{"min", 0.0F}, {"max", 6.0F}});
    default:
      throw with("the fused activation ", byte_option(field));
  }
}

void Operation::finish(const Name& y, size_t index) {
  if (index >= outputs_.size()) throw with("too few results");
  give(rounded(*this, y, *outputs_[index]), index);
}

void Operation::finish_moved(const Name& y, size_t index) {
  const bool is_same = index < outputs_.size() && outputs_[index]->scales == tensor().scales &&
                       outputs_[index]->zeros == tensor().zeros;
  is_same ? give(y, index) : finish(y, index);
}

Name rounded(onnx::Speller& s, const Name& x, const TensorEntry& tensor) {
  if (!tensor.obstacle.empty()) throw with(tensor.obstacle);
  if (!holds_codes(tensor) || tensor.scales[0] == 0) return x;
  if (tensor.scales.size() != 1) throw with("a result that has a scale for each channel");
  const Name scale = s.real(tensor.scales[0]);
  const Name zero = s.integer_constant(tensor.zeros[0]);
  const Name codes =
      s.add("QuantizeLinear", {x, scale, zero}, {{"output_dtype", onnx::number_of(tensor.type)}});
  return s.add("DequantizeLinear", {codes, scale, zero});
}

}  // namespace nntrainer::tflite
