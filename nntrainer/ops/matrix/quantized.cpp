#include "ops/quantized.h"

#include <algorithm>

#include "graph/op.h"
#include "kernels/matrix/gemm.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/matrix/coded_matrix.h"
#include "ops/reduce.h"

namespace nntrainer {
namespace {

using kernels::Quantization;

constexpr int64_t kElementsPerTask = 16384;

using Coding = std::shared_ptr<const MatrixCoding>;

/// The codes and then the scales.
class IntegerCoding final : public MatrixCoding {
 public:
  explicit IntegerCoding(const Quantization& format)
      : MatrixCoding(format.rows, format.columns), format_(format) {}
  const Quantization* signed_format() const override { return &format_; }
  std::string attributes() const override {
    return to_string(Shape{format_.bits, format_.rows, format_.columns, format_.block_rows,
                           format_.block_columns});
  }
  void decode(std::span<const Tensor> stored, int64_t row, int64_t first, int64_t count,
              float* to) const override {
    kernels::dequantize({format_, stored[0].data<uint8_t>(), stored[1].data()}, row, first, count,
                        to);
  }

 private:
  Quantization format_;
};

/// Its first `stored` inputs hold the matrix.
class QuantizedOp : public Op {
 public:
  QuantizedOp(Coding coding, int stored) : coding_(std::move(coding)), stored_(stored) {}
  const Coding& coding() const { return coding_; }
  std::string attributes() const override { return coding_->attributes(); }

 protected:
  int64_t rows() const { return coding_->rows(); }
  int64_t columns() const { return coding_->columns(); }

  /// Writes `count` rows of `width` floats from column `first` on; row i is `source_row(i)`.
  template <typename SourceRow>
  void expand(const Call& call, int64_t count, const SourceRow& source_row, int64_t first,
              int64_t width, float* to) const {
    call.workspace.pool.for_ranges(
        count, ceil_div(kElementsPerTask, width), [&](int64_t row, int64_t end, int) {
          for (; row < end; ++row)
            coding_->decode(call.inputs, source_row(row), first, width, to + row * width);
        });
  }

  Coding coding_;
  int stored_;
};

class Dequantize final : public QuantizedOp {
 public:
  using QuantizedOp::QuantizedOp;
  std::string_view name() const override { return "dequantize"; }
  std::vector<Type> infer(std::span<const Type> /*inputs*/) const override {
    return {{DType::kF32, {rows(), columns()}}};
  }
  Values gradient(const Backward& /*backward*/) const override { return {}; }
  Kernel prepare(const Signature& /*signature*/) const override {
    return {[this](const Call& call) {
      expand(call, rows(), [](int64_t row) { return row; }, 0, columns(), call.out());
    }};
  }
};

/// Further input: i64 row numbers.
class QuantizedRows final : public QuantizedOp {
 public:
  QuantizedRows(const Coding& coding, int stored, bool wrap)
      : QuantizedOp(coding, stored), wrap_(wrap) {}
  std::string_view name() const override { return "quantized_rows"; }
  std::string attributes() const override {
    return cat(QuantizedOp::attributes(), " ", int{wrap_});
  }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    Dims dims = inputs[stored_].dims;
    dims.emplace_back(columns());
    return {{DType::kF32, dims}};
  }
  Values gradient(const Backward& /*backward*/) const override { return {}; }
  Kernel prepare(const Signature& signature) const override {
    return {[this, count = signature.in(stored_).count(), rows = rows()](const Call& call) {
      const auto* indices = call.in<int64_t>(stored_);
      for (const int64_t index : std::span(indices, count)) {
        if (index < (wrap_ ? -rows : 0) || index >= rows)
          throw invalid("the index ", index, " is out of range; use 0 to ", rows - 1);
      }
      expand(
          call, count, [&](int64_t i) { return (indices[i] + rows) % rows; }, 0, columns(),
          call.out());
    }};
  }

 private:
  bool wrap_;
};

/// Further inputs: the rows to multiply, and optionally a bias. The matrix is expanded into scratch
/// a panel of the result's columns at a time, so each sum has the order of a plain product.
class QuantizedMatmul final : public QuantizedOp {
 public:
  QuantizedMatmul(const Coding& coding, int stored, bool transposed)
      : QuantizedOp(coding, stored), transposed_(transposed) {}
  std::string_view name() const override { return "quantized_matmul"; }
  std::string attributes() const override {
    return cat(QuantizedOp::attributes(), " ", int{transposed_});
  }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    return {{DType::kF32, {inputs[stored_].dim(0), transposed_ ? rows() : columns()}}};
  }

  Values gradient(const Backward& b) const override {
    Values inputs(b.node.inputs.begin(), b.node.inputs.begin() + stored_);
    inputs.push_back(b.dy());
    Values gradients(stored_);
    gradients.push_back(emit<QuantizedMatmul>(inputs, coding_, stored_, !transposed_).output());
    if (b.node.inputs.size() > inputs.size())
      gradients.push_back(sum_to(b.dy(), b.x(stored_ + 1).dims()));
    return gradients;
  }

  Kernel prepare(const Signature& signature) const override {
    constexpr int64_t kNarrowestPanel = 64;
    const int64_t m = signature.out()[0];
    const int64_t n = signature.out()[1];
    const int64_t k = signature.in(stored_)[1];
    // A wide panel saves passes over the rows; with few rows, staying in the cache matters more.
    const int64_t floats = signature.frugal || m < 64 ? 1 << 16 : 1 << 19;
    const int64_t panel =
        std::min(n, round_up(ceil_div(n, ceil_div(n * k, floats)), kNarrowestPanel));
    const auto run = [=, this, narrow = signature.narrow](const Call& call) {
      for (int64_t column = 0; column < n; column += panel) {
        const int64_t width = std::min(panel, n - column);
        kernels::Gemm product{m,
                              width,
                              k,
                              {call.in(stored_), k, 1},
                              expand_panel(call, column, width),
                              call.out() + column,
                              n};
        if (std::ssize(call.inputs) > stored_ + 1) product.bias = call.in(stored_ + 1) + column;
        kernels::gemm(product.in(narrow), call.workspace);
      }
    };
    return {run,
            {kernels::float_bytes(k * panel),
             kernels::float_bytes(kernels::gemm_scratch_floats(m, panel, k, signature.narrow))},
            2 * m * n * k};
  }

 private:
  kernels::MatrixView expand_panel(const Call& call, int64_t column, int64_t width) const {
    float* panel = call.workspace.shared();
    if (transposed_) {
      expand(call, width, [&](int64_t row) { return column + row; }, 0, columns(), panel);
      return {panel, 1, columns()};
    }
    expand(call, rows(), [](int64_t row) { return row; }, column, width, panel);
    return {panel, width, 1};
  }

  bool transposed_;
};

}  // namespace

Value decoded_matrix(const Values& stored, const Coding& coding) {
  return emit<Dequantize>(stored, coding, static_cast<int>(stored.size())).output();
}

Coding coding_of(Value y) {
  const auto* op = y.made_by<Dequantize>();
  return op != nullptr ? op->coding() : nullptr;
}

Value dequantize(Value codes, Value scales, const Quantization& format) {
  const Type code_type{DType::kU8, {format.code_bytes()}};
  const Type scale_type{DType::kF32, to_dims(format.scale_shape())};
  if (codes.type() != code_type || scales.type() != scale_type) {
    throw invalid("dequantize got ", codes.type(), " and ", scales.type(), ", but takes ",
                  code_type, " and ", scale_type);
  }
  return decoded_matrix({codes, scales}, std::make_shared<IntegerCoding>(format));
}

std::optional<Quantization> quantization_of(Value y) {
  const auto* coding = dynamic_cast<const IntegerCoding*>(coding_of(y).get());
  return coding != nullptr ? std::optional(*coding->signed_format()) : std::nullopt;
}

Values fuse_dequantize(const Node& node, const HasOneReader& /*has_one_reader*/) {
  if (const auto call = matmul_call(node.output());
      call && !call->transpose_a && coding_of(call->b)) {
    Values inputs = call->b.node().inputs;
    const int stored = static_cast<int>(inputs.size());
    inputs.push_back(call->a);
    if (call->bias) inputs.push_back(call->bias);
    return emit<QuantizedMatmul>(inputs, coding_of(call->b), stored, call->transpose_b).outputs();
  }
  const std::optional<GatherSettings> lookup = gather_settings(*node.op);
  if (!lookup || lookup->axis != 0 || lookup->per_element || !coding_of(node.inputs[0])) return {};
  Values inputs = node.inputs[0].node().inputs;
  const int stored = static_cast<int>(inputs.size());
  inputs.push_back(cast(node.inputs[1], DType::kI64));
  return emit<QuantizedRows>(inputs, coding_of(node.inputs[0]), stored, lookup->wrap).outputs();
}

}  // namespace nntrainer
