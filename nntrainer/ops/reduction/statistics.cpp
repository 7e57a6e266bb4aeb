#include "ops/statistics.h"

#include <tuple>

#include "graph/op.h"
#include "kernels/reduction/statistics.h"

namespace nntrainer {
namespace {

class MinMax final : public Op {
 public:
  std::string_view name() const override { return "min_max"; }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    return {{DType::kF32, {}}, {DType::kF32, {}}};
  }
  Kernel prepare(const Signature& signature) const override {
    const int64_t count = signature.in(0).count();
    return {[count](const Call& call) {
              std::tie(*call.out(0), *call.out(1)) = kernels::min_max(call.in(0), count);
            },
            {},
            2 * count};
  }
};

class Distances final : public Op {
 public:
  std::string_view name() const override { return "distances"; }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    if (inputs[0].rank() != 2 || inputs[1].rank() != 2 || inputs[0].dim(1) != inputs[1].dim(1))
      throw invalid("distances needs two matrices of one width, but got ", inputs[0], " and ",
                    inputs[1]);
    return {{DType::kF32, {inputs[0].dim(0), inputs[1].dim(0)}}};
  }
  Kernel prepare(const Signature& signature) const override {
    const int64_t count = signature.out().count();
    const int64_t columns = signature.out()[1];
    const int64_t width = signature.in(0)[1];
    return {[=](const Call& call) {
              const float* a = call.in(0);
              const float* b = call.in(1);
              float* y = call.out();
              call.workspace.pool.for_ranges(
                  count, ceil_div(16384, width), [&](int64_t i, int64_t end, int) {
                    for (; i < end; ++i) {
                      y[i] = kernels::euclidean_distance(a + i / columns * width,
                                                         b + i % columns * width, width);
                    }
                  });
            },
            {},
            3 * count * width};
  }
};

}  // namespace

std::pair<Value, Value> min_max(Value x) {
  const Node& node = emit<MinMax>({x});
  return {node.output(0), node.output(1)};
}

bool is_min_max(Value y) { return y.made_by<MinMax>() != nullptr; }

Value distances(Value a, Value b) { return emit<Distances>({a, b}).output(); }

bool is_distances(Value y) { return y.made_by<Distances>() != nullptr; }

}  // namespace nntrainer
