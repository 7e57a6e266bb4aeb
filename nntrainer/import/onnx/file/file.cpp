#include "import/onnx/file/file.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/numbers.h"

namespace nntrainer::onnx {
namespace {

constexpr auto kElements = std::to_array<std::pair<Element, DType>>({
    {Element::kFloat, DType::kF32},
    {Element::kFloat16, DType::kF16},
    {Element::kBFloat16, DType::kBF16},
    {Element::kInt8, DType::kI8},
    {Element::kInt16, DType::kI16},
    {Element::kInt32, DType::kI32},
    {Element::kInt64, DType::kI64},
    {Element::kUint8, DType::kU8},
    {Element::kUint16, DType::kU16},
    {Element::kUint32, DType::kU32},
    {Element::kUint64, DType::kU64},
    {Element::kBool, DType::kBool},
});

std::optional<DType> exact_type(Element element) {
  for (const auto& [known, dtype] : kElements) {
    if (known == element) return dtype;
  }
  return std::nullopt;
}

}  // namespace

int bits_of(Element element) {
  if (const auto dtype = exact_type(element)) return 8 * static_cast<int>(size_of(*dtype));
  if (element == Element::kDouble) return 64;
  return element == Element::kInt4 ? 4 : 0;
}

DType computed_type(Element element) {
  if (element == Element::kDouble) return DType::kF32;
  if (const auto dtype = exact_type(element)) return is_float(*dtype) ? DType::kF32 : *dtype;
  throw Error(Code::kNotSupported, "ONNX's data type ", static_cast<int32_t>(element),
              " is not supported here; use floats of 16 bits or more, integers or booleans");
}

Element element_of(DType dtype) {
  return std::find_if(kElements.begin(), kElements.end(),
                      [&](const auto& entry) { return entry.second == dtype; })
      ->first;
}

StoredTensor StoredTensor::of(std::string name, const Tensor& tensor) {
  return {std::move(name), element_of(tensor.dtype()), tensor.shape(), [tensor] {
            return tensor.clone().view_bytes(0, {static_cast<int64_t>(tensor.bytes())}, DType::kU8);
          }};
}

Tensor StoredTensor::load() const {
  const DType dtype = computed_type(element);
  if (shape.count() == 0) throw invalid("the tensor ", name, " is empty");
  const Tensor bytes = read_bytes();
  if (dtype == DType::kBool) {
    auto* flags = bytes.data<uint8_t>();
    std::replace_if(flags, flags + bytes.count(), [](uint8_t flag) { return flag > 1; }, 1);
  }
  if (element_of(dtype) == element) return bytes.view_bytes(0, shape, dtype);
  const auto narrow = exact_type(element);
  Tensor floats = Tensor::uninitialized(shape);
  decode_numbers(narrow ? NumberFormat::of(*narrow) : NumberFormat{NumberFormat::Family::kFloat, 8},
                 bytes.raw(), shape.count(), floats.data());
  return floats;
}

}  // namespace nntrainer::onnx
