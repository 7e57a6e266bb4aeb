#include "language/files/weight.h"

#include <cmath>

#include "base/error.h"

namespace nntrainer::language {
namespace {

using kernels::block_format;
using kernels::BlockType;

constexpr std::pair<StoredType, BlockType> kFloatTypes[] = {{StoredType::kF32, BlockType::kF32},
                                                            {StoredType::kF16, BlockType::kF16},
                                                            {StoredType::kBF16, BlockType::kBF16}};

void for_each_row(const Weight& weight, const Weight::RowChange& visit) {
  const Tensor stored = weight.load();
  const int64_t columns = weight.shape[-1];
  std::vector<float> numbers(columns);
  for (int64_t row = 0; row < weight.shape.count() / columns; ++row) {
    kernels::decode_blocks(*weight.format, stored.raw() + row * weight.format->row_bytes(columns),
                           0, columns, numbers.data());
    visit(row, numbers.data());
  }
}

/// Each block is its scale as a float16, and then its codes.
std::string q8_blocks(const float* numbers, int64_t count) {
  constexpr int64_t kRun = 32;
  const Tensor scales = Tensor::zeros({count / kRun});
  for (int64_t i = 0; i < count; ++i)
    scales.data()[i / kRun] = std::max(scales.data()[i / kRun], std::abs(numbers[i]) / 127);
  const Tensor halves = scales.cast(DType::kF16);
  std::string bytes;
  for (int64_t i = 0; i < count; ++i) {
    if (i % kRun == 0) bytes.append(reinterpret_cast<const char*>(halves.raw()) + i / kRun * 2, 2);
    const float scale = scales.data()[i / kRun];
    bytes += static_cast<char>(
        scale > 0 ? std::lrint(std::clamp(numbers[i] / scale, -127.0F, 127.0F)) : 0);
  }
  return bytes;
}

}  // namespace

Weight Weight::of(const TensorSource& source) {
  for (const auto& [stored, type] : kFloatTypes) {
    if (stored == source.type) return {block_format(type), source.shape, source};
  }
  throw Error(Code::kNotSupported, "the tensor ", source.name, " is of type ", source.type,
              ", which is not supported; use F32, F16 or BF16");
}

Weight Weight::stored_as(const kernels::BlockFormat& format, std::string name, const Shape& shape,
                         decltype(TensorSource::bytes) bytes) {
  Weight weight{&format, shape, {std::move(name), StoredType::kU8, shape, std::move(bytes)}};
  if (weight.is_quantized()) weight.source.shape[-1] = format.row_bytes(shape[-1]);
  for (const auto& [stored, type] : kFloatTypes) {
    if (type == format.type) weight.source.type = stored;
  }
  return weight;
}

Tensor Weight::load() const {
  const DType dtype = *exact_type(source.type);
  const Tensor bytes = source.load_bytes();
  const bool is_aligned = reinterpret_cast<uintptr_t>(bytes.raw()) % size_of(dtype) == 0;
  return (is_aligned ? bytes : bytes.clone()).view_bytes(0, source.shape, dtype);
}

Weight Weight::as_float32(const RowChange& change) const {
  return stored_as(*block_format(BlockType::kF32), source.name, shape,
                   [from = *this, change](const ByteSink& sink) {
                     for_each_row(from, [&](int64_t row, float* numbers) {
                       if (change) change(row, numbers);
                       sink(numbers, from.shape[-1] * size_of(DType::kF32));
                     });
                   });
}

Weight Weight::as_q8() const {
  return stored_as(*block_format(BlockType::kQ8_0), source.name, shape,
                   [from = *this](const ByteSink& sink) {
                     for_each_row(from, [&](int64_t /*row*/, const float* numbers) {
                       const std::string bytes = q8_blocks(numbers, from.shape[-1]);
                       sink(bytes.data(), std::ssize(bytes));
                     });
                   });
}

Weight Weight::with_pairs(int64_t heads, bool interleaved) const {
  return stored_as(
      *format, source.name, shape, [from = *this, heads, interleaved](const ByteSink& sink) {
        const int64_t row_bytes = from.source.byte_count() / from.shape[0];
        const int64_t width = from.shape[0] / heads;
        std::string head;
        from.source.stream([&](const void* bytes, int64_t count) {
          head.append(static_cast<const char*>(bytes), count);
          for (; std::ssize(head) >= width * row_bytes; head.erase(0, width * row_bytes)) {
            for (int64_t place = 0; place < width; ++place) {
              const int64_t other = interleaved ? place % 2 * (width / 2) + place / 2
                                                : place % (width / 2) * 2 + place / (width / 2);
              sink(head.data() + other * row_bytes, row_bytes);
            }
          }
        });
      });
}

}  // namespace nntrainer::language
