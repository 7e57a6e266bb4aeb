#include "ops/random.h"

#include "base/random.h"
#include "graph/op.h"
#include "ops/elementwise.h"

namespace nntrainer {
namespace {

class RandomUniform final : public Op {
 public:
  RandomUniform(std::string_view stream, Dims dims) : stream_(stream), dims_(std::move(dims)) {}
  std::string_view name() const override { return "random_uniform"; }
  std::string attributes() const override { return cat(dims_, " ", stream_); }
  std::vector<Type> infer(std::span<const Type> /*inputs*/) const override {
    return {{DType::kF32, dims_}};
  }
  Kernel prepare(const Signature& signature) const override {
    const int64_t count = signature.out().count();
    const bool has_samples = product(dims_).depends_on(kBatchSymbol);
    const int64_t per_sample =
        has_samples ? count / Dim::symbol(kBatchSymbol).bind(signature.bindings) : 0;
    return {[this, count, per_sample](const Call& call) {
      const Random random = Random(*call.in<uint64_t>(0)).fork(stream_);
      const int64_t skipped = call.first_sample * per_sample;
      float* y = call.out();
      call.workspace.pool.for_ranges(count, 16384, [&](int64_t i, int64_t end, int) {
        for (; i < end; ++i) y[i] = random.uniform(skipped + i);
      });
    }};
  }

 private:
  std::string stream_;
  Dims dims_;
};

}  // namespace

Value random_uniform(Value key, std::string_view stream, const Dims& dims) {
  return emit<RandomUniform>({key}, stream, dims).output();
}

Value dropout(Value x, double rate, Value key, std::string_view stream) {
  const Value dropped = less(random_uniform(key, stream, x.dims()), scalar_like(x, rate));
  return where(dropped, scalar_like(x, 0), x * (1 / (1 - rate)));
}

}  // namespace nntrainer
