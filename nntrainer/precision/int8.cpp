#include "precision/int8.h"

#include <algorithm>

#include "graph/op.h"
#include "kernels/int8/product.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/matrix/coded_matrix.h"
#include "ops/reduce.h"

namespace nntrainer {
namespace {

using kernels::kPanelWidth;

/// The rows of a float32 or a coded matrix, or of its transpose.
class StoredRows final : public kernels::MatrixRows {
 public:
  StoredRows(const kernels::Int8Matrix& matrix, const MatrixCoding* coding, bool transposed,
             std::span<const Tensor> stored)
      : matrix_(matrix), coding_(coding), transposed_(transposed), stored_(stored) {}

  void write(int64_t first, int64_t count, float* to, int64_t stride) const override {
    if (!transposed_) {
      for (int64_t row = 0; row < count; ++row)
        decode(first + row, 0, matrix_.columns, to + row * stride);
      return;
    }
    for (int64_t column = 0; column < matrix_.columns; ++column) {
      float numbers[kPanelWidth];
      decode(column, first, count, numbers);
      for (int64_t row = 0; row < count; ++row) to[row * stride + column] = numbers[row];
    }
  }

 private:
  void decode(int64_t row, int64_t first, int64_t count, float* to) const {
    if (coding_ != nullptr) return coding_->decode(stored_, row, first, count, to);
    std::copy_n(stored_[0].data() + row * stored_[0].shape()[1] + first, count, to);
  }

  const kernels::Int8Matrix& matrix_;
  const MatrixCoding* coding_;
  bool transposed_;
  std::span<const Tensor> stored_;
};

class Int8Pack final : public Op {
 public:
  Int8Pack(const kernels::Int8Matrix& matrix, std::shared_ptr<const MatrixCoding> coding,
           bool transposed)
      : matrix_(matrix), coding_(std::move(coding)), transposed_(transposed) {}
  std::string_view name() const override { return "int8_pack"; }
  std::string attributes() const override {
    return cat(matrix_.tile.name, " ", int{transposed_}, " ", coding_ ? coding_->attributes() : "");
  }
  std::vector<Type> infer(std::span<const Type> /*inputs*/) const override {
    return {{DType::kU8, {matrix_.bytes()}}};
  }
  Kernel prepare(const Signature& /*signature*/) const override {
    constexpr int64_t kFlopsPerCode = 60;
    return {[this](const Call& call) {
              kernels::int8_pack(matrix_,
                                 StoredRows(matrix_, coding_.get(), transposed_, call.inputs),
                                 call.outputs[0].raw(), call.workspace);
            },
            kernels::int8_pack_scratch(matrix_), kFlopsPerCode * matrix_.bytes()};
  }

 private:
  kernels::Int8Matrix matrix_;
  std::shared_ptr<const MatrixCoding> coding_;
  bool transposed_;
};

/// Inputs: x, the packed matrix, perhaps down and up, and perhaps a bias. With an adapter it has a
/// second output, which the gradient of up needs: scale x down^T.
class Int8Matmul final : public Op {
 public:
  explicit Int8Matmul(const kernels::Int8Product& product) : product_(product) {}
  std::string_view name() const override { return "int8_matmul"; }
  std::string attributes() const override {
    return cat(product_.matrix.rows, " ", product_.matrix.columns, " ", int{product_.reversed}, " ",
               product_.rank, " ", product_.scale);
  }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    std::vector<Type> types = {{DType::kF32, {inputs[0].dim(0), product_.n()}}};
    if (adapts()) types.push_back({DType::kF32, {inputs[0].dim(0), product_.rank}});
    return types;
  }

  Int8Call call(const Values& x) const {
    return {x[0],
            x[1],
            has_bias(x.size()) ? x.back() : Value(),
            product_.matrix.rows,
            product_.matrix.columns,
            product_.reversed,
            adapts() ? x[2] : Value(),
            adapts() ? x[3] : Value(),
            product_.scale};
  }

  Values gradient(const Backward& b) const override {
    const Int8Call forward = call(b.node.inputs);
    Int8Call backward = forward;
    backward.x = b.dy();
    backward.bias = {};
    backward.reversed = !forward.reversed;
    std::swap(backward.down, backward.up);
    const Value dx = int8_matmul(backward);
    Values gradients = {dx, {}};
    if (adapts()) {
      const Value dlow = b.wanted[0] ? dx.node().output(1)
                                     : matmul(b.dy(), forward.up, false, true) * forward.scale;
      gradients.push_back(matmul(dlow, forward.x, true));
      gradients.push_back(matmul(b.y(1), b.dy(), true));
    }
    if (forward.bias) gradients.push_back(sum_to(b.dy(), forward.bias.dims()));
    return gradients;
  }

  Kernel prepare(const Signature& signature) const override {
    constexpr int kSpeedup = 4;
    kernels::Int8Product p = product_;
    p.m = signature.out()[0];
    const auto run = [this, p](const Call& call) {
      kernels::Int8Operands operands{call.in(0), call.inputs[1].raw(), call.out()};
      if (has_bias(call.inputs.size())) operands.bias = call.inputs.back().data();
      if (adapts()) {
        operands.down = call.in(2);
        operands.up = call.in(3);
        operands.low = call.out(1);
      }
      kernels::int8_product(p, operands, call.workspace);
    };
    return {run, kernels::int8_product_scratch(p),
            2 * p.m * (p.n() * p.k() + p.rank * (p.n() + p.k())), kSpeedup};
  }

 private:
  bool adapts() const { return product_.rank > 0; }
  static bool has_bias(size_t inputs) { return inputs % 2 == 1; }

  kernels::Int8Product product_;
};

}  // namespace

Value int8_packed(Value matrix, bool transposed) {
  const std::shared_ptr<const MatrixCoding> coding = coding_of(matrix);
  const kernels::Int8Matrix shape{matrix.dim(transposed ? 1 : 0).value(),
                                  matrix.dim(transposed ? 0 : 1).value()};
  return emit<Int8Pack>(coding ? matrix.node().inputs : Values{matrix}, shape, coding, transposed)
      .output();
}

Value int8_matmul(const Int8Call& call) {
  Values inputs = {call.x, call.packed};
  if (call.down) inputs.insert(inputs.end(), {call.down, call.up});
  if (call.bias) inputs.push_back(call.bias);
  const kernels::Int8Product product{{call.rows, call.columns},
                                     call.reversed,
                                     0,
                                     call.down ? call.down.dim(0).value() : 0,
                                     static_cast<float>(call.scale)};
  return emit<Int8Matmul>(inputs, product).output();
}

std::optional<Int8Call> int8_call(Value y) {
  const auto* op = y.made_by<Int8Matmul>();
  return op != nullptr && y.index() == 0 ? std::optional(op->call(y.node().inputs)) : std::nullopt;
}

}  // namespace nntrainer
