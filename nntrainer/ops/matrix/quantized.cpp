#include "ops/quantized.h"

#include <algorithm>

#include "graph/op.h"
#include "kernels/matrix/gemm.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/reduce.h"

namespace nntrainer {
namespace {

using kernels::Quantization;

constexpr int64_t kElementsPerTask = 16384;

/// Its first two inputs are the codes and the scales.
class QuantizedOp : public Op {
 public:
  explicit QuantizedOp(const Quantization& format) : format_(format) {}
  const Quantization& format() const { return format_; }
  std::string attributes() const override {
    return to_string(Shape{format_.bits, format_.rows, format_.columns, format_.block_rows,
                           format_.block_columns});
  }

 protected:
  kernels::QuantizedMatrix matrix(const Call& call) const {
    return {format_, call.in<uint8_t>(0), call.in(1)};
  }

  /// Writes `rows` rows of `width` floats from column `first` on; row i is `source_row(i)`.
  template <typename SourceRow>
  void expand(const Call& call, int64_t rows, const SourceRow& source_row, int64_t first,
              int64_t width, float* to) const {
    const kernels::QuantizedMatrix source = matrix(call);
    call.workspace.pool.for_ranges(
        rows, ceil_div(kElementsPerTask, width), [&](int64_t row, int64_t end, int) {
          for (; row < end; ++row)
            kernels::dequantize(source, source_row(row), first, width, to + row * width);
        });
  }

 private:
  Quantization format_;
};

class Dequantize final : public QuantizedOp {
 public:
  using QuantizedOp::QuantizedOp;
  std::string_view name() const override { return "dequantize"; }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    const Type codes{DType::kU8, {format().code_bytes()}};
    const Type scales{DType::kF32, to_dims(format().scale_shape())};
    if (inputs[0] != codes || inputs[1] != scales) {
      throw invalid("dequantize got ", inputs[0], " and ", inputs[1], ", but takes ", codes,
                    " and ", scales);
    }
    return {{DType::kF32, {format().rows, format().columns}}};
  }
  Values gradient(const Backward& /*backward*/) const override { return {}; }
  Kernel prepare(const Signature& /*signature*/) const override {
    return {[this](const Call& call) {
      expand(call, format().rows, [](int64_t row) { return row; }, 0, format().columns, call.out());
    }};
  }
};

/// Further input: i64 row numbers.
class QuantizedRows final : public QuantizedOp {
 public:
  QuantizedRows(const Quantization& format, bool wrap) : QuantizedOp(format), wrap_(wrap) {}
  std::string_view name() const override { return "quantized_rows"; }
  std::string attributes() const override {
    return cat(QuantizedOp::attributes(), " ", int{wrap_});
  }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    Dims dims = inputs[2].dims;
    dims.emplace_back(format().columns);
    return {{DType::kF32, dims}};
  }
  Values gradient(const Backward& /*backward*/) const override { return {}; }
  Kernel prepare(const Signature& signature) const override {
    return {[this, count = signature.in(2).count(), rows = format().rows](const Call& call) {
      const auto* indices = call.in<int64_t>(2);
      for (const int64_t index : std::span(indices, count)) {
        if (index < (wrap_ ? -rows : 0) || index >= rows)
          throw invalid("the index ", index, " is out of range; use 0 to ", rows - 1);
      }
      expand(
          call, count, [&](int64_t i) { return (indices[i] + rows) % rows; }, 0, format().columns,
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
  QuantizedMatmul(const Quantization& format, bool transposed)
      : QuantizedOp(format), transposed_(transposed) {}
  std::string_view name() const override { return "quantized_matmul"; }
  std::string attributes() const override {
    return cat(QuantizedOp::attributes(), " ", int{transposed_});
  }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    return {{DType::kF32, {inputs[2].dim(0), transposed_ ? format().rows : format().columns}}};
  }

  Values gradient(const Backward& b) const override {
    const Value dx =
        emit<QuantizedMatmul>({b.x(0), b.x(1), b.dy()}, format(), !transposed_).output();
    return {{}, {}, dx, b.node.inputs.size() > 3 ? sum_to(b.dy(), b.x(3).dims()) : Value()};
  }

  Kernel prepare(const Signature& signature) const override {
    constexpr int64_t kNarrowestPanel = 64;
    const int64_t m = signature.out()[0];
    const int64_t n = signature.out()[1];
    const int64_t k = signature.in(2)[1];
    // A wide panel saves passes over the rows; with few rows, staying in the cache matters more.
    const int64_t floats = signature.frugal || m < 64 ? 1 << 16 : 1 << 19;
    const int64_t panel =
        std::min(n, round_up(ceil_div(n, ceil_div(n * k, floats)), kNarrowestPanel));
    const auto run = [=, this](const Call& call) {
      for (int64_t column = 0; column < n; column += panel) {
        const int64_t width = std::min(panel, n - column);
        kernels::Gemm product{
            m, width, k, {call.in(2), k, 1}, expand_panel(call, column, width), call.out() + column,
            n};
        if (call.inputs.size() > 3) product.bias = call.in(3) + column;
        kernels::gemm(product, call.workspace);
      }
    };
    return {run,
            {kernels::float_bytes(k * panel),
             kernels::float_bytes(kernels::gemm_scratch_floats(m, panel, k))},
            2 * m * n * k};
  }

 private:
  kernels::MatrixView expand_panel(const Call& call, int64_t column, int64_t width) const {
    float* panel = call.workspace.shared();
    if (transposed_) {
      expand(call, width, [&](int64_t row) { return column + row; }, 0, format().columns, panel);
      return {panel, 1, format().columns};
    }
    expand(call, format().rows, [](int64_t row) { return row; }, column, width, panel);
    return {panel, width, 1};
  }

  bool transposed_;
};

}  // namespace

Value dequantize(Value codes, Value scales, const Quantization& format) {
  return emit<Dequantize>({codes, scales}, format).output();
}

std::optional<Quantization> quantization_of(Value y) {
  const auto* op = y.made_by<Dequantize>();
  return op != nullptr ? std::optional(op->format()) : std::nullopt;
}

Values fuse_dequantize(const Node& node, const HasOneReader& /*has_one_reader*/) {
  if (const auto call = matmul_call(node.output());
      call && !call->transpose_a && quantization_of(call->b)) {
    Values inputs = call->b.node().inputs;
    inputs.push_back(call->a);
    if (call->bias) inputs.push_back(call->bias);
    return emit<QuantizedMatmul>(inputs, *quantization_of(call->b), call->transpose_b).outputs();
  }
  const std::optional<GatherSettings> lookup = gather_settings(*node.op);
  if (!lookup || lookup->axis != 0 || lookup->per_element || !quantization_of(node.inputs[0]))
    return {};
  Values inputs = node.inputs[0].node().inputs;
  inputs.push_back(cast(node.inputs[1], DType::kI64));
  return emit<QuantizedRows>(inputs, *quantization_of(node.inputs[0]), lookup->wrap).outputs();
}

}  // namespace nntrainer
