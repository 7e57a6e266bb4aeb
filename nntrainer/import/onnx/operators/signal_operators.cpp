#include <cmath>
#include <numbers>

#include "import/onnx/operators/operators.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/shape.h"

namespace nntrainer::onnx {
namespace {

/// The transform is a product, so that it has a gradient and exports. Its matrix is then 16 MiB.
constexpr int64_t kLongestFrame = 2048;

double turn(int64_t steps, int64_t period) {
  return 2 * std::numbers::pi * static_cast<double>(steps % period) / static_cast<double>(period);
}

/// Takes a frame to the real and imaginary part of each frequency.
Value fourier_matrix(Graph& graph, int64_t length, int64_t frequencies) {
  const Tensor matrix = Tensor::uninitialized({length, 2 * frequencies});
  float* next = matrix.data();
  for (int64_t time = 0; time < length; ++time) {
    for (int64_t frequency = 0; frequency < frequencies; ++frequency) {
      *next++ = static_cast<float>(std::cos(turn(time * frequency, length)));
      *next++ = static_cast<float>(-std::sin(turn(time * frequency, length)));
    }
  }
  return constant(graph, matrix);
}

Results short_time_transform(Site& site) {
  Value x = site.in();
  if (x.rank() == 3 && x.dim(2) == 1) x = reshape(x, leading(x.dims(), 1));
  if (x.rank() != 2)
    throw unsupported("a signal of ", x.dims(), ", which is not batch:time of real numbers,");
  site.batch().require_within_sample(x.dim(1));
  const int64_t step = product(site.list(1)).value();
  const int64_t length = product(site.has(3) ? site.list(3) : site.dims(2)).value();
  if (step < 1 || length < 1 || length > kLongestFrame)
    throw unsupported("a frame of ", length, " every ", step, " samples");
  const Dim count = (x.dim(1) - length) / step + 1;
  if (count.is_constant() && count.value() < 1)
    throw invalid("the signal is shorter than a frame of ", length);
  const Value starts = as_column(positions(site.graph(), 0, count, step), 0, 2);
  Value frames = gather(x, starts + cast(iota(site.graph(), length), DType::kI64), 1);
  if (site.has(2)) frames = frames * site.weight(2, Role::kStatistic);
  const int64_t frequencies = site.integer("onesided", 1) != 0 ? length / 2 + 1 : length;
  return reshape(linear(frames, fourier_matrix(site.graph(), length, frequencies)),
                 {x.dim(0), count, frequencies, 2});
}

Results hann_window(Site& site) {
  const int64_t length = product(site.list(0)).value();
  if (length < 2 || length > kLargestExtent) throw unsupported("a window of ", length);
  const int64_t period = site.integer("periodic", 1) != 0 ? length : length - 1;
  std::vector<float> window(length);
  for (int64_t i = 0; i < length; ++i)
    window[i] = static_cast<float>((1 - std::cos(turn(i, period))) / 2);
  return cast(vector_value(site.graph(), window),
              computed_type(type_numbered(site.integer("output_datatype", 1))));
}

}  // namespace

Operators signal_operators() {
  return {{"STFT", short_time_transform, "onesided"},
          {"HannWindow", hann_window, "output_datatype periodic"}};
}

}  // namespace nntrainer::onnx
