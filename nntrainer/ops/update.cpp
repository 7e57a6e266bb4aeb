#include "ops/update.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "graph/op.h"
#include "kernels/elementwise/update.h"
#include "kernels/matrix/gemm_tiles.h"

namespace nntrainer {
namespace {

constexpr int64_t kElementsPerTask = 16384;

Error diverged(std::string_view what) {
  return Error(Code::kDiverged, "training diverged: ", what,
               " is not finite; lower the learning rate or scale the samples");
}

using Method = UpdateRule::Method;

/// Updates `count` elements of the slots, which are inputs 2 and on, from element `first`.
bool apply_rule(const UpdateRule& rule, const Call& call, const float* gradient, int64_t first,
                int64_t count) {
  const kernels::StepScalars step{call.in(0)[0], call.in(0)[1], call.in(0)[2]};
  const auto slot = [&](int k) { return kernels::Slot{call.in(2 + k), call.out(k)}.at(first); };
  if (rule.method == Method::kSgd) return kernels::sgd(step, gradient, slot(0), count);
  if (rule.method == Method::kAdam) {
    return kernels::adam(step, rule.beta1, rule.beta2, gradient, slot(0), slot(1), slot(2), count);
  }
  return kernels::sgd_momentum(step, static_cast<float>(rule.beta1),
                               rule.method == Method::kNesterov, gradient, slot(0), slot(1), count);
}

/// Inputs: step scalars, gradient, slots.
class OptimizerUpdate final : public Op {
 public:
  explicit OptimizerUpdate(const UpdateRule& rule) : rule_(rule) {}
  const UpdateRule& rule() const { return rule_; }
  std::string_view name() const override { return rule_.method == Method::kAdam ? "adam" : "sgd"; }
  std::string attributes() const override {
    return cat(static_cast<int>(rule_.method), " ", rule_.beta1, " ", rule_.beta2);
  }
  bool can_overwrite(int input, int output) const override { return input == output + 2; }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    return {inputs.begin() + 2, inputs.end()};
  }

  Kernel prepare(const Signature& signature) const override {
    return {[this, count = signature.out().count()](const Call& call) {
      std::atomic<bool> finite = true;
      call.workspace.pool.for_ranges(count, kElementsPerTask, [&](int64_t begin, int64_t end, int) {
        if (!apply_rule(rule_, call, call.in(1) + begin, begin, end - begin)) finite = false;
      });
      if (!finite) throw diverged("a weight's update");
    }};
  }

 private:
  UpdateRule rule_;
};

/// Inputs: step scalars, a, slots, b.
class ProductUpdate final : public Op {
 public:
  explicit ProductUpdate(const UpdateRule& rule) : rule_(rule) {}
  std::string_view name() const override {
    return rule_.method == Method::kAdam ? "matmul_adam" : "matmul_sgd";
  }
  bool can_overwrite(int input, int output) const override { return input == output + 2; }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    return {inputs.begin() + 2, inputs.end() - 1};
  }

  Kernel prepare(const Signature& signature) const override {
    const int64_t m = signature.out()[0];
    const int64_t n = signature.out()[1];
    const int64_t k = signature.in(1)[0];
    const kernels::NarrowProducts* narrow = signature.narrow;
    const int64_t band = round_up(ceil_div(kElementsPerTask / 4, n), kernels::kTileRows);
    const auto run = [=, this](const Call& call) {
      const kernels::Workspace& workspace = call.workspace;
      const kernels::MatrixView a{call.in(1), 1, m};
      const kernels::MatrixView b{call.inputs.back().data(), n, 1};
      kernels::pack(b, k, n, workspace.shared(), narrow);
      std::atomic<bool> finite = true;
      workspace.pool.for_ranges(m, band, [&](int64_t row, int64_t end, int thread) {
        float* gradient = workspace.local(thread);
        kernels::Gemm product{end - row, n, k, a.from(row, 0), b, gradient, n};
        if (n >= kLeastColumnsToGather && narrow == nullptr)
          product.a = gathered(product, gradient + band * n);
        multiply_and_fetch(product.in(narrow), workspace.shared(), slots_to_fetch(call), row * n);
        if (!apply_rule(rule_, call, gradient, row * n, (end - row) * n)) finite = false;
      });
      if (!finite) throw diverged("a weight's update");
    };
    return {run,
            {kernels::float_bytes(kernels::packed_floats(k, n, narrow)),
             kernels::float_bytes(band * (n + k))},
            2 * m * n * k};
  }

 private:
  static constexpr int64_t kLeastColumnsToGather = 256;

  /// A dense copy of the transposed a, whose long stride would miss the cache in every tile.
  static kernels::MatrixView gathered(const kernels::Gemm& p, float* to) {
    for (int64_t i = 0; i < p.k; ++i) std::copy_n(p.a.from(0, i).data, p.m, to + i * p.m);
    return {to, 1, p.m};
  }

  /// Adam takes long enough to fetch the next band of the weight itself.
  std::span<const Tensor> slots_to_fetch(const Call& call) const {
    const size_t first = rule_.method == Method::kAdam ? 3 : 2;
    return call.inputs.subspan(first, call.inputs.size() - 1 - first);
  }

  /// Each share of the columns hides the fetching of one slot's band, from element `first`.
  static void multiply_and_fetch(const kernels::Gemm& p, const float* packed,
                                 std::span<const Tensor> slots, int64_t first) {
    const int64_t share = round_up(ceil_div(p.n, std::ssize(slots)), kernels::kWidestPanel);
    for (int64_t slot = 0, column = 0; column < p.n; ++slot, column += share) {
      kernels::gemm_packed(p.block(0, p.m, column, std::min(share, p.n - column)),
                           packed + kernels::packed_floats(p.k, column, p.narrow),
                           std::span(slots[slot].data() + first, p.m * p.n));
    }
  }

  UpdateRule rule_;
};

class MovingAverage final : public Op {
 public:
  explicit MovingAverage(double momentum) : momentum_(momentum) {}
  std::string_view name() const override { return "moving_average"; }
  std::string attributes() const override { return cat(momentum_); }
  bool can_overwrite(int /*input*/, int /*output*/) const override { return true; }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    ensure(inputs[0] == inputs[1], "a sample has the shape of its average");
    return {inputs[0]};
  }

  Kernel prepare(const Signature& signature) const override {
    return {[this, count = signature.out().count()](const Call& call) {
      if (!kernels::moving_average(momentum_, call.in(1), {call.in(0), call.out()}, count)) {
        throw diverged("a moving statistic");
      }
    }};
  }

 private:
  double momentum_;
};

class RequireFiniteLoss final : public Op {
 public:
  std::string_view name() const override { return "require_finite_loss"; }
  std::vector<Type> infer(std::span<const Type> inputs) const override { return {inputs[0]}; }
  Kernel prepare(const Signature& /*signature*/) const override {
    return {[](const Call& call) {
      if (!std::isfinite(*call.in(0))) throw diverged("the loss");
      *call.out() = *call.in(0);
    }};
  }
};

}  // namespace

Values optimizer_update(const UpdateRule& rule, Value step, Value gradient, const Values& slots) {
  Values inputs = {step, gradient};
  inputs.insert(inputs.end(), slots.begin(), slots.end());
  return emit<OptimizerUpdate>(inputs, rule).outputs();
}

std::optional<UpdateRule> update_rule(const Op& op) {
  const auto* update = op.as<OptimizerUpdate>();
  return update != nullptr ? std::optional(update->rule()) : std::nullopt;
}

std::shared_ptr<const Op> product_update(const UpdateRule& rule) {
  return std::make_shared<const ProductUpdate>(rule);
}

bool suits_product_update(const Shape& a, const Shape& b) {
  // Within one block of the GEMM's depth, with more than one strip of rows, the sums are the same.
  constexpr int64_t kLargestBatch = 128;
  return a.rank() == 2 && a[0] <= kLargestBatch && a[1] > std::max(a[0], kernels::kTileRows) &&
         b[1] > 0;
}

Value moving_average(Value average, Value sample, double momentum) {
  Graph& graph = average.graph();
  const Origin origin = graph.origin();
  graph.set_origin({origin.layer, Phase::kUpdate});
  const Value updated = emit<MovingAverage>({average, sample}, momentum).output();
  graph.set_origin(origin);
  return updated;
}

Value require_finite_loss(Value loss) { return emit<RequireFiniteLoss>({loss}).output(); }

}  // namespace nntrainer
