#include "language/graph/stored_matrix.h"

#include "graph/op.h"
#include "ops/matrix/coded_matrix.h"

namespace nntrainer::language {
namespace {

int64_t columns_of(const Type& stored, const kernels::BlockFormat& format) {
  return stored.dim(-1).value() * size_of(stored.dtype) / format.bytes * format.elements;
}

class BlockCoding final : public MatrixCoding {
 public:
  BlockCoding(const Type& stored, const kernels::BlockFormat& format)
      : MatrixCoding(stored.dim(0).value(), columns_of(stored, format)), format_(format) {}
  std::string attributes() const override { return cat("blocks ", static_cast<int>(format_.type)); }
  void decode(std::span<const Tensor> stored, int64_t row, int64_t first, int64_t count,
              float* to) const override {
    kernels::decode_blocks(format_, stored[0].raw() + row * format_.row_bytes(columns()), first,
                           count, to);
  }

 private:
  const kernels::BlockFormat& format_;
};

class DecodeRows final : public Op {
 public:
  explicit DecodeRows(const kernels::BlockFormat& format) : format_(format) {}
  std::string_view name() const override { return "decode_rows"; }
  std::string attributes() const override { return cat(static_cast<int>(format_.type)); }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    return {{DType::kF32, {inputs[0].dim(0), columns_of(inputs[0], format_)}}};
  }
  Values gradient(const Backward& /*backward*/) const override { return {}; }
  Kernel prepare(const Signature& signature) const override {
    return {[this, rows = signature.out()[0], columns = signature.out()[1]](const Call& call) {
      for (int64_t row = 0; row < rows; ++row) {
        kernels::decode_blocks(format_, call.inputs[0].raw() + row * format_.row_bytes(columns), 0,
                               columns, call.out() + row * columns);
      }
    }};
  }

 private:
  const kernels::BlockFormat& format_;
};

}  // namespace

Value stored_matrix(Value stored, const kernels::BlockFormat& format) {
  return decoded_matrix({stored}, std::make_shared<BlockCoding>(stored.type(), format));
}

Value decoded_rows(Value stored, const kernels::BlockFormat& format) {
  return emit<DecodeRows>({stored}, format).output();
}

}  // namespace nntrainer::language
