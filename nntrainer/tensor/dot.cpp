// Tensor's matrix products.
#include <algorithm>
#include <stdexcept>

#include "base/error.h"
#include "kernels/matrix/blas.h"
#include "tensor/evaluate.h"

namespace nntrainer {
namespace {

/// A tensor as a batch of matrices: the last axis gives the columns, and the others the rows.
struct Matrices {
  Matrices(const Tensor& tensor, bool batched, bool transposed)
      : dense(dense_floats("dot", tensor)) {
    shape = with_rank(tensor.shape(), std::max(tensor.shape().rank(), batched ? 3 : 2));
    batch = batched ? shape[0] : 1;
    rows = shape.count(batched ? 1 : 0, shape.rank() - 1);
    columns = shape[-1];
    if (transposed) std::swap(rows, columns);
  }

  /// The matrix that serves product `sample` of `samples`.
  const float* serving(int64_t sample, int64_t samples) const {
    return dense.data() + sample / (samples / batch) * rows * columns;
  }

  Tensor dense;
  Shape shape;
  int64_t batch = 1;
  int64_t rows = 0;  // after the transpose
  int64_t columns = 0;
};

Tensor& multiply_matrices(const Tensor& left, const Tensor& right, Tensor& out, bool batched,
                          bool trans, bool trans_m, float beta) {
  const Matrices a(left, batched, trans);
  const Matrices b(right, batched, trans_m);
  if (a.columns != b.rows) {
    throw std::runtime_error(cat("dot got the shapes ", left.shape(), " and ", right.shape(),
                                 ", and cannot multiply ", a.rows, " by ", a.columns, " with ",
                                 b.rows, " by ", b.columns));
  }
  const int64_t samples = std::max(a.batch, b.batch);
  if (a.batch == 0 || b.batch == 0 || samples % a.batch != 0 || samples % b.batch != 0) {
    throw invalid("dotBatched got the shapes ", left.shape(), " and ", right.shape(),
                  "; one batch size must divide the other");
  }
  Shape shape = trans ? with_rank({a.rows, 1}, a.shape.rank()) : a.shape;
  shape[-1] = b.columns;
  if (batched) shape[0] = samples;
  // `out` is a matrix like the operands, so its rows may be spread over its axes in any way.
  if (out.count() == shape.count() && out.shape().rank() > 0 && out.shape()[-1] == b.columns) {
    shape = out.shape();
  }
  check_output("dot", out, DType::kF32, shape);

  const bool direct = !out.empty() && out.is_contiguous() && !may_overlap(out, a.dense) &&
                      !may_overlap(out, b.dense);
  const Tensor c = out.empty() ? Tensor::zeros(shape) : (direct ? out : out.clone());
  for (int64_t sample = 0; sample < samples; ++sample) {
    kernels::blas::multiply({a.rows, b.columns, a.columns, trans, trans_m, beta},
                            a.serving(sample, samples), b.serving(sample, samples),
                            c.data() + sample * a.rows * b.columns);
  }
  if (out.empty()) return out = c;
  out.assign(c);
  return out;
}

}  // namespace

Tensor Tensor::dot(const Tensor& m, bool trans, bool trans_m) const {
  Tensor out;
  dot(m, out, trans, trans_m);
  return out;
}

Tensor& Tensor::dot(const Tensor& m, Tensor& out, bool trans, bool trans_m, float beta) const {
  return multiply_matrices(*this, m, out, false, trans, trans_m, beta);
}

Tensor& Tensor::dotBatched(const Tensor& m, Tensor& out, bool trans, bool trans_m,
                           float beta) const {
  return multiply_matrices(*this, m, out, true, trans, trans_m, beta);
}

}  // namespace nntrainer
