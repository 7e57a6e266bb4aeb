// Tensor against direct OpenBLAS calls, a fused expression against eager calls, and the activations
// against a copy. All on one thread.
#include <benchmark/benchmark.h>
#include <cblas.h>
#include <tensor.h>

#include <cstring>

#include "base/random.h"
#include "compiler/planner.h"
#include "graph/differentiate.h"
#include "graph/leaf.h"
#include "ops/elementwise.h"
#include "runtime/executor.h"

namespace nntrainer {
namespace {

constexpr int64_t kLarge = int64_t{1} << 22;

Tensor random_tensor(const Shape& shape, uint64_t seed) {
  Tensor tensor = Tensor::uninitialized(shape);
  const Random random(seed);
  for (int64_t i = 0; i < tensor.count(); ++i) tensor.data()[i] = random.normal(i);
  return tensor;
}

/// Every contestant gets the same addresses, since their alignment to each other moves the time.
struct Vectors {
  explicit Vectors(int64_t length) : n(static_cast<int>(length)) {
    static const Tensor storage = random_tensor({3 * kLarge}, 1);
    a = storage.slice(0, 0, length);
    m = storage.slice(0, length, length);
    out = storage.slice(0, 2 * length, length);
  }

  int n;
  Tensor a, m, out;
};

template <typename Ours, typename Direct>
void against_blas(const char* name, Ours ours, Direct direct) {
  for (const int64_t length : {int64_t{4096}, int64_t{16384}, int64_t{262144}, kLarge}) {
    benchmark::RegisterBenchmark(cat(name, "/", length, "/tensor").c_str(),
                                 [=](benchmark::State& state) {
                                   Vectors v(length);
                                   for (auto _ : state) ours(v);
                                 });
    benchmark::RegisterBenchmark(cat(name, "/", length, "/blas").c_str(),
                                 [=](benchmark::State& state) {
                                   const Vectors v(length);
                                   float* a = v.a.data();
                                   const float* m = v.m.data();
                                   float* out = v.out.data();
                                   for (auto _ : state) direct(v.n, a, m, out);
                                 });
  }
}

void register_blas_cases() {
  against_blas(
      "add_i", [](Vectors& v) { v.a.add_i(v.m); },
      [](int n, float* a, const float* m, float*) { cblas_saxpy(n, 1, m, 1, a, 1); });
  against_blas(
      "multiply_i", [](Vectors& v) { v.a.multiply_i(-1.0F); },
      [](int n, float* a, const float*, float*) { cblas_sscal(n, -1, a, 1); });
  against_blas(
      "add_into", [](Vectors& v) { v.a.add(v.m, v.out); },
      [](int n, const float* a, const float* m, float* out) {
        cblas_scopy(n, a, 1, out, 1);
        cblas_saxpy(n, 1, m, 1, out, 1);
      });
}

struct Five {
  Tensor a = random_tensor({kLarge}, 1);
  Tensor b = a.add(1);
  Tensor c = a.add(2);
  Tensor d = a.add(3);
  Tensor e = a.add(4);
};

void chain_eager(benchmark::State& state) {
  const Five x;
  for (auto _ : state) x.a.multiply(x.b).add(x.c.multiply(x.d)).subtract(x.e);
}

void chain_fused(benchmark::State& state) {
  const Five x;
  for (auto _ : state) (x.a * x.b + x.c * x.d - x.e).eval();
}

void chain_fused_into(benchmark::State& state) {
  const Five x;
  Tensor out = x.a.clone();
  for (auto _ : state) (x.a * x.b + x.c * x.d - x.e).eval(out);
}

void copy(benchmark::State& state) {
  const Vectors v(state.range(0));
  for (auto _ : state) {
    std::memcpy(v.out.raw(), v.m.raw(), v.m.bytes());
    benchmark::ClobberMemory();
  }
}

void run_plan(benchmark::State& state, const Program& program, const std::vector<Tensor>& inputs) {
  const Plan plan = compile(program, {}, {});
  Executor executor(plan, Tensor::zeros({plan.arena_bytes}, DType::kU8), nullptr);
  ThreadPool pool(1);
  for (auto _ : state) executor.run(inputs, pool);
}

void activation(benchmark::State& state, Value (*function)(Value), bool backward) {
  const Shape shape = {state.range(0)};
  Graph graph;
  const Value x = input(graph, "x", {DType::kF32, to_dims(shape)});
  const Value dy = input(graph, "dy", x.type());
  const Value y = function(x);
  run_plan(state, {{x, dy}, backward ? differentiate(y, dy, {&x, 1}, add) : Values{y}},
           {random_tensor(shape, 1), random_tensor(shape, 2)});
}

/// 2^18 elements, more or less, times one factor for each channel.
void per_channel(benchmark::State& state) {
  const int64_t channels = state.range(0);
  const int64_t inner = state.range(1);
  const Tensor x = random_tensor({262144 / channels / inner, channels, inner}, 1);
  const Tensor factors = random_tensor({channels, 1}, 2);
  Tensor out = x.clone();
  for (auto _ : state) x.multiply(factors, out);
}

void transpose(benchmark::State& state) {
  const Tensor x = random_tensor({state.range(0), state.range(1)}, 1).permuted({1, 0});
  const Tensor out = x.clone();
  for (auto _ : state) out.assign(x);
}

BENCHMARK(chain_eager);
BENCHMARK(chain_fused);
BENCHMARK(chain_fused_into);
BENCHMARK(copy)->Arg(262144)->Arg(kLarge);
BENCHMARK_CAPTURE(activation, relu, relu, false)->Arg(262144)->Arg(kLarge);
BENCHMARK_CAPTURE(activation, relu_backward, relu, true)->Arg(262144)->Arg(kLarge);
BENCHMARK_CAPTURE(activation, gelu, gelu, false)->Arg(262144)->Arg(kLarge);
BENCHMARK_CAPTURE(activation, gelu_backward, gelu, true)->Arg(262144)->Arg(kLarge);
BENCHMARK(per_channel)->Args({3, 1})->Args({24, 1})->Args({64, 4})->Args({64, 49});
BENCHMARK(transpose)->Args({3, 87381})->Args({87381, 3})->Args({512, 512})->Args({49, 5350});

}  // namespace
}  // namespace nntrainer

int main(int argc, char** argv) {
  openblas_set_num_threads(1);
  nntrainer::register_blas_cases();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
