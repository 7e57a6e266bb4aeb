#include "import/onnx/file/file.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include "base/error.h"
#include "base/numbers.h"
#include "kernels/operands/strided.h"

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

void stream_floats(const StoredTensor& tensor,
                   const std::function<void(std::span<const float>)>& sink) {
  const std::optional<DType> exact = exact_type(tensor.element);
  const NumberFormat format =
      exact ? NumberFormat::of(*exact) : NumberFormat{NumberFormat::Family::kFloat, 8};
  std::vector<float> floats;
  tensor.stream([&](std::span<const std::byte> piece) {
    floats.resize(piece.size() / format.bytes);
    decode_numbers(format, piece.data(), std::ssize(floats), floats.data());
    sink(floats);
  });
}

void copy_bytes(const StoredTensor& tensor, std::byte* to) {
  tensor.stream([&](std::span<const std::byte> piece) {
    std::memcpy(to, piece.data(), piece.size());
    to += piece.size();
  });
}

/// `to` has the tensor's shape and any strides.
void copy_floats(const StoredTensor& tensor, const Tensor& to) {
  const kernels::StridedLoop<1> loop(to.shape(), {to.strides()});
  int64_t done = 0;
  stream_floats(tensor, [&](std::span<const float> piece) {
    const float* from = piece.data();
    loop.for_stacks(done, done + std::ssize(piece),
                    [&](const auto& offsets, int64_t runs, int64_t length) {
                      float* first = to.data() + offsets[0];
                      for (int64_t run = 0; run < runs; ++run) {
                        for (int64_t i = 0; i < length; ++i)
                          first[run * loop.run_steps()[0] + i * loop.steps()[0]] = *from++;
                      }
                    });
    done += std::ssize(piece);
  });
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
  return {std::move(name), element_of(tensor.dtype()), tensor.shape(),
          [dense = tensor.is_contiguous() ? tensor : tensor.clone()](const Sink& sink) {
            sink({dense.raw(), dense.bytes()});
          }};
}

Tensor StoredTensor::read_bytes() const {
  if (map) return map();
  Tensor bytes = Tensor::uninitialized({byte_count()}, DType::kU8);
  copy_bytes(*this, bytes.raw());
  return bytes;
}

Tensor StoredTensor::load() const {
  const DType dtype = computed_type(element);
  const bool is_ready = map && element_of(dtype) == element && dtype != DType::kBool;
  return is_ready ? map().view_bytes(0, shape, dtype) : copy();
}

Tensor StoredTensor::copy(const Axes& layout) const {
  const DType dtype = computed_type(element);
  if (shape.count() == 0) throw invalid("the tensor ", name, " is empty");
  const bool is_moved = layout.rank() > 0;
  Tensor numbers = Tensor::uninitialized(is_moved ? permuted(shape, layout) : shape, dtype);
  if (is_moved || element_of(dtype) != element) {
    copy_floats(*this, is_moved ? numbers.permuted(inverse_permutation(layout)) : numbers);
    return numbers;
  }
  copy_bytes(*this, numbers.raw());
  if (dtype == DType::kBool) {
    auto* flags = reinterpret_cast<uint8_t*>(numbers.raw());
    std::replace_if(flags, flags + numbers.count(), [](uint8_t flag) { return flag > 1; }, 1);
  }
  return numbers;
}

Tensor StoredTensor::load_constant() const {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::shared_ptr<Tensor> numbers = in_use->lock();
  if (!numbers) *in_use = numbers = std::make_shared<Tensor>(load());
  return Tensor::borrow(numbers->raw(), shape, numbers->dtype(), numbers);
}

bool StoredTensor::is_finite() const {
  bool finite = true;
  stream_floats(*this, [&](std::span<const float> piece) {
    finite = finite && !find_non_finite(piece.data(), std::ssize(piece));
  });
  return finite;
}

}  // namespace nntrainer::onnx
