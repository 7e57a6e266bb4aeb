#include "ops/pooling.h"

#include <algorithm>
#include <limits>

#include "graph/op.h"
#include "kernels/reduction/pooling.h"
#include "ops/elementwise.h"
#include "ops/elementwise/clamp.h"
#include "ops/reduce.h"

namespace nntrainer {
namespace {

using kernels::Clamp;
using kernels::WindowedImages;

void check_covered(const WindowAxis& axis, int64_t extent, std::string_view cells) {
  constexpr int64_t kMostPadding = 4096;
  if (const int64_t padding = std::max(axis.before, axis.after); padding > kMostPadding) {
    throw invalid("pooling would add ", padding, " ", cells, " of padding; use at most ",
                  kMostPadding);
  }
  const int64_t last = axis.outputs(extent) - 1;
  bool covered = axis.taps_inside(last, extent).size() > 0;
  for (int64_t output = 0; output < last && axis.source(output, 0) < 0; ++output) {
    covered = covered && axis.taps_inside(output, extent).size() > 0;
  }
  if (!covered) {
    throw invalid("a pooling window of ", axis.size, " ", cells,
                  " falls wholly on padding; use less padding than the window's size");
  }
}

/// The images and the window that a pooling op and its gradient share.
struct Geometry {
  Dims x;
  Window window;

  std::string attributes() const { return cat(x, " ", window_attributes(window)); }

  Type pooled() const {
    const Dims dims = windowed_dims(x, window, "pooling window");
    if (x[1].is_constant()) check_covered(window.rows, x[1].value(), "rows");
    if (x[2].is_constant()) check_covered(window.columns, x[2].value(), "columns");
    return {DType::kF32, dims};
  }

  WindowedImages bind(const Signature& signature) const {
    const Shape shape = bind_dims(x, signature.bindings);
    Geometry{to_dims(shape), window}.pooled();
    return windowed_images(shape, window);
  }
};

int64_t reads(const WindowedImages& images) {
  const int64_t outputs = images.out_pixels() * images.channels;
  return outputs * std::min(images.window.taps(), kMaxElements / (outputs + 1));
}

/// Inputs: dy and the choices.
class MaxPoolGradient final : public Op {
 public:
  explicit MaxPoolGradient(Geometry geometry) : geometry_(std::move(geometry)) {}
  std::string_view name() const override { return "max_pool_dx"; }
  std::string attributes() const override { return geometry_.attributes(); }
  std::vector<Type> infer(std::span<const Type> /*inputs*/) const override {
    return {{DType::kF32, geometry_.x}};
  }
  Kernel prepare(const Signature& signature) const override {
    const WindowedImages images = geometry_.bind(signature);
    const auto run = [images](const Call& call) {
      kernels::max_pool_gradient(images, call.in(0), call.inputs[1].raw(), call.out(),
                                 call.workspace.pool);
    };
    return {run, {}, reads(images)};
  }

 private:
  Geometry geometry_;
};

/// The second output records which tap won, so that the backward pass needs neither x nor y.
class MaxPool final : public Op {
 public:
  MaxPool(Geometry geometry, const Clamp& clamp) : geometry_(std::move(geometry)), clamp_(clamp) {}
  const Geometry& geometry() const { return geometry_; }
  const Clamp& clamp() const { return clamp_; }

  std::string_view name() const override { return "max_pool"; }
  std::string attributes() const override {
    return cat(geometry_.attributes(), " ", clamp_attributes(clamp_));
  }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    const Type y = geometry_.pooled();
    const int64_t taps = geometry_.window.taps();
    if (taps > std::numeric_limits<int32_t>::max()) {
      throw invalid("a pooling window of ", taps, " cells is too large; use fewer than 2^31");
    }
    return {y, {taps > kernels::kMaxByteTaps ? DType::kI32 : DType::kU8, y.dims}};
  }
  Values gradient(const Backward& b) const override {
    return {emit<MaxPoolGradient>({b.dy(), b.y(1)}, geometry_).output()};
  }
  Kernel prepare(const Signature& signature) const override {
    const WindowedImages images = geometry_.bind(signature);
    const auto run = [this, images](const Call& call) {
      kernels::max_pool(images, clamp_, call.in(0), call.out(), call.outputs[1].raw(),
                        call.workspace.pool);
    };
    return {run, {}, reads(images)};
  }

 private:
  Geometry geometry_;
  Clamp clamp_;
};

class GlobalMaxPool final : public Op {
 public:
  std::string_view name() const override { return "global_max_pool"; }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    return {{DType::kF32, {inputs[0].dim(0), 1, 1, inputs[0].dim(3)}}};
  }
  Values gradient(const Backward& b) const override {
    const Value wins = cast(equal(b.x(), b.y()), DType::kF32);
    return {wins * (b.dy() / sum(wins, {1, 2}))};
  }
  Kernel prepare(const Signature& signature) const override {
    const Shape& x = signature.in(0);
    const WindowedImages images = windowed_images(x, {{.size = x[1]}, {.size = x[2]}});
    const auto run = [images](const Call& call) {
      kernels::max_pool(images, {}, call.in(0), call.out(), nullptr, call.workspace.pool);
    };
    return {run, {}, reads(images)};
  }
};

/// Average pooling or its adjoint; each is the other's derivative. `counted` has the padding that
/// counts as zeros.
class AveragePool final : public Op {
 public:
  AveragePool(Geometry geometry, const Window& counted, bool adjoint)
      : geometry_(std::move(geometry)), counted_(counted), adjoint_(adjoint) {}
  PoolingCall call() const { return {PoolingCall::Method::kAverage, geometry_.window, counted_}; }
  bool adjoint() const { return adjoint_; }

  std::string_view name() const override { return adjoint_ ? "average_pool_dx" : "average_pool"; }
  std::string attributes() const override {
    return cat(geometry_.attributes(), " ", window_attributes(counted_), " ", int{adjoint_});
  }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    return {adjoint_ ? Type{DType::kF32, geometry_.x} : geometry_.pooled()};
  }
  Values gradient(const Backward& b) const override {
    return {emit<AveragePool>({b.dy()}, geometry_, counted_, !adjoint_).output()};
  }
  Kernel prepare(const Signature& signature) const override {
    const WindowedImages images = geometry_.bind(signature);
    const kernels::CountedCells cells{
        {-counted_.rows.before, images.height + counted_.rows.after},
        {-counted_.columns.before, images.width + counted_.columns.after}};
    const auto kernel = adjoint_ ? kernels::average_pool_gradient : kernels::average_pool;
    const auto run = [=](const Call& call) {
      kernel(images, cells, call.in(0), call.out(), call.workspace.pool);
    };
    return {run, {}, reads(images)};
  }

 private:
  Geometry geometry_;
  Window counted_;
  bool adjoint_;
};

Value require_images(Value x) {
  if (x.rank() != 4) throw invalid("pooling got the shape ", x.dims(), "; it needs four axes");
  return x;
}

void pad_for_overhang(WindowAxis& axis, int64_t extent) {
  const int64_t slack = extent + axis.before + axis.after - axis.reach();
  const int64_t last_start = round_up(slack, axis.stride);
  if (slack > -axis.stride && last_start < axis.before + extent) axis.after += last_start - slack;
}

Geometry geometry_of(Value x, Window window, const PoolingOptions& options) {
  require_images(x);
  if (options.ceil_mode && window.rows.stride > 0 && window.columns.stride > 0) {
    pad_for_overhang(window.rows, x.dim(1).value());
    pad_for_overhang(window.columns, x.dim(2).value());
  }
  return {x.dims(), window};
}

}  // namespace

Value max_pool(Value x, const Window& window, const PoolingOptions& options) {
  return emit<MaxPool>({x}, geometry_of(x, window, options), Clamp{}).output();
}

Value average_pool(Value x, const Window& window, const PoolingOptions& options) {
  const Window counted = options.count_padding ? window : Window{};
  return emit<AveragePool>({x}, geometry_of(x, window, options), counted, false).output();
}

Value global_max_pool(Value x) { return emit<GlobalMaxPool>({require_images(x)}).output(); }

Value global_average_pool(Value x) { return mean(require_images(x), {1, 2}); }

std::optional<PoolingCall> pooling_call(Value y) {
  if (const auto* op = y.made_by<MaxPool>(); op != nullptr && !op->clamp().active()) {
    return PoolingCall{PoolingCall::Method::kMax, op->geometry().window};
  }
  if (const auto* op = y.made_by<AveragePool>(); op != nullptr && !op->adjoint()) return op->call();
  if (y.made_by<GlobalMaxPool>() != nullptr) return PoolingCall{PoolingCall::Method::kGlobalMax};
  return std::nullopt;
}

// A clamp never decreases, so it commutes with the maximum. Where it makes two cells equal, it
// also stops the gradient.
Values fuse_max_pool_clamp(const Node& node, const HasOneReader& has_one_reader) {
  if (node.inputs.empty() || !has_one_reader(node.inputs[0])) return {};
  const Value inner = node.inputs[0];
  const bool clamps_first = node.output().made_by<MaxPool>() != nullptr;
  const auto* pool = (clamps_first ? node.output() : inner).made_by<MaxPool>();
  const auto clamp = clamp_of(clamps_first ? inner : node.output());
  if (pool == nullptr || pool->clamp().active() || !clamp) return {};
  return emit<MaxPool>({inner.node().inputs[0]}, pool->geometry(), *clamp).outputs();
}

}  // namespace nntrainer
