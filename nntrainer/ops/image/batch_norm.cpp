#include "ops/batch_norm.h"

#include <algorithm>

#include "ops/elementwise.h"
#include "ops/image/batch_norm_ops.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

using kernels::RowBlocks;

RowBlocks blocks_of(const Signature& signature) {
  const Shape& x = signature.in(0);
  return {x.count(0, x.rank() - 1), x[-1]};
}

/// Calls `body(offset of the first element, rows, share)` for each block, with its share zeroed.
template <typename Body>
void for_blocks(const RowBlocks& blocks, int64_t share_floats, const Call& call, const Body& body) {
  const int64_t size = blocks.block_rows();
  call.workspace.pool.for_ranges(blocks.rows, size, [&](int64_t begin, int64_t end, int) {
    float* share = call.workspace.shared() + begin / size * share_floats;
    std::fill_n(share, share_floats, 0.0F);
    body(begin * blocks.channels, end - begin, share);
  });
}

Type channel_vector(const Type& x) {
  if (x.rank() == 0)
    throw invalid("batch normalization got a scalar; it needs an axis of channels");
  return {DType::kF32, {x.dim(-1)}};
}

void check_vectors(Value x, const Values& vectors) {
  for (const Value vector : vectors) {
    if (vector.type() != channel_vector(x.type())) {
      throw invalid("batch normalization of ", x.dims(), " got ", vector.type(),
                    "; it needs float32 vectors of ", x.dim(-1));
    }
  }
}

/// x, mean, scale and bias, then `more`.
Values operands_and(const Backward& b, const Values& more) {
  Values values = {b.x(0), b.x(1), b.x(2), b.x(3)};
  values.insert(values.end(), more.begin(), more.end());
  return values;
}

struct Gradients {
  Values operands;  // of x, mean, scale and bias
  Value residual;
};

/// Reads x only for the gradients of the vectors, so that a frozen layer can be folded away.
Gradients stored_gradients(const Backward& b, const kernels::Clamp& clamp) {
  const Value dy = through_clamp(b.dy(), b.y(), clamp);
  const Node& sums = emit<NormalizeSums>(operands_and(b, {dy}), kernels::Clamp{});
  return {{dy * b.x(2), -(b.x(2) * sums.output(1)), sums.output(0), sums.output(1)}, dy};
}

/// Reads y only if a residual keeps x from telling what was clamped.
Gradients batch_gradients(const Backward& b, const kernels::Clamp& clamp, bool residual) {
  const bool reads_y = residual && clamp.active();
  const Node& sums =
      emit<NormalizeSums>(operands_and(b, reads_y ? Values{b.dy(), b.y()} : Values{b.dy()}), clamp);
  const Value dscale = sums.output(0);
  const Value dbias = sums.output(1);
  const Value dy = reads_y ? sums.output(2) : b.dy();

  const Dims& dims = b.x().dims();
  const Value rows = dim_value(dy.graph(), product({dims.begin(), dims.end() - 1}));
  const Node& dx =
      emit<NormalizeGradient>(operands_and(b, {dy, dbias / rows, dscale / (rows * b.x(4))}),
                              reads_y ? kernels::Clamp{} : clamp);
  return {{dx.output(), Value(), dscale, dbias}, dy};
}

}  // namespace

kernels::Normalization normalization_of(const Call& call, int first, const kernels::Clamp& clamp) {
  return {call.inputs[first].count(), call.in(first), call.in(first + 1), call.in(first + 2),
          clamp};
}

std::vector<Type> BatchMoments::infer(std::span<const Type> inputs) const {
  require_float32(name(), inputs);
  return {2, channel_vector(inputs[0])};
}

Kernel BatchMoments::prepare(const Signature& signature) const {
  const RowBlocks blocks = blocks_of(signature);
  const int64_t floats = kernels::moment_floats(blocks.channels);
  const auto run = [=](const Call& call) {
    const float* x = call.in(0);
    for_blocks(blocks, floats, call, [&](int64_t first, int64_t rows, float* share) {
      kernels::add_moments(blocks.channels, rows, x + first, share);
    });
    kernels::merge_moments(blocks.channels, blocks.count(), call.workspace.shared(), call.out(0),
                           call.out(1));
  };
  return {run, {kernels::float_bytes(blocks.count() * floats)}, 4 * signature.in(0).count()};
}

std::vector<Type> Normalize::infer(std::span<const Type> inputs) const {
  require_float32(name(), inputs);
  return {inputs[0]};
}

Values Normalize::gradient(const Backward& b) const {
  const bool residual = has_residual(b.node.inputs.size());
  Gradients found =
      own_statistics_ ? batch_gradients(b, clamp(), residual) : stored_gradients(b, clamp());
  found.operands.resize(b.node.inputs.size());
  if (residual) found.operands.back() = found.residual;
  return found.operands;
}

Kernel Normalize::prepare(const Signature& signature) const {
  const bool adds = has_residual(signature.inputs.size());
  const auto run = [this, adds, blocks = blocks_of(signature)](const Call& call) {
    const kernels::Normalization norm = normalization_of(call, 1, clamp());
    const float* x = call.in(0);
    const float* residual = call.inputs.back().data();
    float* y = call.out();
    for_blocks(blocks, 0, call, [&](int64_t first, int64_t rows, float* /*share*/) {
      kernels::normalize(norm, rows, x + first, adds ? residual + first : nullptr, y + first);
    });
  };
  return {run, {}, 3 * signature.in(0).count()};
}

std::vector<Type> NormalizeSums::infer(std::span<const Type> inputs) const {
  std::vector<Type> types(2, inputs[1]);
  if (inputs.size() > 5) types.push_back(inputs[0]);
  return types;
}

Kernel NormalizeSums::prepare(const Signature& signature) const {
  const RowBlocks blocks = blocks_of(signature);
  const int64_t floats = kernels::gradient_floats(blocks.channels);
  const auto run = [=, this](const Call& call) {
    const kernels::Normalization norm = normalization_of(call, 1, clamp());
    const bool reads_y = call.inputs.size() > 5;
    for_blocks(blocks, floats, call, [&](int64_t first, int64_t rows, float* share) {
      kernels::add_gradients(norm, rows, call.in(0) + first, call.in(4) + first, share,
                             reads_y ? call.in(5) + first : nullptr,
                             reads_y ? call.out(2) + first : nullptr);
    });
    kernels::merge_gradients(blocks.channels, blocks.count(), call.workspace.shared(), call.out(0),
                             call.out(1));
  };
  return {run, {kernels::float_bytes(blocks.count() * floats)}, 6 * signature.in(0).count()};
}

Kernel NormalizeGradient::prepare(const Signature& signature) const {
  const auto run = [this, blocks = blocks_of(signature)](const Call& call) {
    const kernels::Normalization norm = normalization_of(call, 1, clamp());
    const kernels::Correction correction{call.in(5), call.in(6)};
    for_blocks(blocks, 0, call, [&](int64_t first, int64_t rows, float* /*share*/) {
      kernels::normalize_gradient(norm, correction, rows, call.in(0) + first, call.in(4) + first,
                                  call.out() + first);
    });
  };
  return {run, {}, 7 * signature.in(0).count()};
}

Value batch_norm(Value x, Value mean, Value variance, Value weight, Value bias, double epsilon) {
  check_vectors(x, {mean, variance, weight, bias});
  const Value scale = weight / sqrt(variance + epsilon);
  return emit<Normalize>({x, mean, scale, bias}, false, kernels::Clamp{}).output();
}

NormalizedBatch batch_norm_training(Value x, Value weight, Value bias, double epsilon) {
  check_vectors(x, {weight, bias});
  const Node& moments = emit<BatchMoments>({x});
  const Value mean = moments.output(0);
  const Value spread = moments.output(1) + epsilon;
  const Values operands = {x, mean, weight / sqrt(spread), bias, spread};
  return {emit<Normalize>(operands, true, kernels::Clamp{}).output(), mean, moments.output(1)};
}

}  // namespace nntrainer
