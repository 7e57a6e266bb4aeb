#include "import/source/narrow_codes.h"

#include <span>

namespace nntrainer {

TensorSource widened(const TensorSource& tensor) {
  if (!is_half_byte(tensor.type)) return tensor;
  const int sign = tensor.type == StoredType::kI4 ? 8 : 0;
  const auto produce = [tensor, sign](const ByteSink& sink) {
    int64_t left = tensor.shape.count();
    std::vector<int8_t> wide;
    tensor.stream([&](const void* bytes, int64_t count) {
      const auto* pairs = static_cast<const uint8_t*>(bytes);
      wide.resize(std::min(2 * count, left));
      for (size_t i = 0; i < wide.size(); ++i)
        wide[i] = static_cast<int8_t>(((pairs[i / 2] >> (i % 2 * 4) & 15) ^ sign) - sign);
      left -= std::ssize(wide);
      sink(wide.data(), std::ssize(wide));
    });
  };
  return {tensor.name, sign != 0 ? StoredType::kI8 : StoredType::kU8, tensor.shape, produce};
}

int signed_offset(StoredType type) {
  return type == StoredType::kU8 ? 128 : type == StoredType::kU4 ? 8 : 0;
}

TensorSource as_signed(const TensorSource& tensor) {
  if (signed_offset(tensor.type) == 0) return tensor;
  const bool is_half = is_half_byte(tensor.type);
  const auto produce = [tensor, signs = is_half ? 0x88 : 0x80](const ByteSink& sink) {
    std::vector<uint8_t> moved;
    tensor.stream([&](const void* bytes, int64_t count) {
      moved.assign(static_cast<const uint8_t*>(bytes), static_cast<const uint8_t*>(bytes) + count);
      for (uint8_t& byte : moved) byte ^= signs;
      sink(moved.data(), count);
    });
  };
  return {tensor.name, is_half ? StoredType::kI4 : StoredType::kI8, tensor.shape, produce};
}

}  // namespace nntrainer
