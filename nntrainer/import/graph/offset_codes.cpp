#include "import/graph/offset_codes.h"

#include "ops/matrix/coded_matrix.h"

namespace nntrainer {
namespace {

using kernels::Quantization;

class OffsetCoding final : public MatrixCoding {
 public:
  OffsetCoding(const Quantization& format, bool has_zeros)
      : MatrixCoding(format.rows, format.columns), format_(format), has_zeros_(has_zeros) {}

  const Quantization& format() const { return format_; }
  const Quantization* signed_format() const override { return has_zeros_ ? nullptr : &format_; }

  std::string attributes() const override {
    return cat("offset ", Shape{format_.bits, rows(), columns(), format_.block_rows,
                                format_.block_columns, int{has_zeros_}});
  }

  void decode(std::span<const Tensor> stored, int64_t row, int64_t first, int64_t count,
              float* to) const override {
    kernels::dequantize({format_, stored[0].data<uint8_t>(), stored[1].data()}, row, first, count,
                        to);
    if (!has_zeros_) return;
    const int64_t width = format_.block_columns;
    const int64_t start = row / format_.block_rows * ceil_div(columns(), width);
    const float* scales = stored[1].data() + start;
    const float* zeros = stored[2].data() + start;
    if (width == 1) {
      for (int64_t i = 0; i < count; ++i) to[i] -= zeros[first + i] * scales[first + i];
      return;
    }
    for (int64_t i = 0, block = first / width; i < count; ++block) {
      const float offset = zeros[block] * scales[block];
      for (const int64_t end = std::min(count, (block + 1) * width - first); i < end; ++i)
        to[i] -= offset;
    }
  }

 private:
  Quantization format_;
  bool has_zeros_;
};

}  // namespace

Value dequantize_with_zeros(Value codes, Value scales, Value zeros, const Quantization& format) {
  Values stored = dequantize(codes, scales, format).node().inputs;  // which checks their types
  if (zeros) stored.push_back(zeros);
  return decoded_matrix(stored, std::make_shared<OffsetCoding>(format, static_cast<bool>(zeros)));
}

std::optional<Quantization> code_format(Value y) {
  const auto* coding = dynamic_cast<const OffsetCoding*>(coding_of(y).get());
  return coding != nullptr ? coding->format() : quantization_of(y);
}

}  // namespace nntrainer
