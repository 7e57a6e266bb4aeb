#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/shape.h"
#include "tensor/tensor.h"

namespace nntrainer::test {

/// A row-major array of doubles, for references that share no code with the kernels.
struct Array {
  Shape shape;
  std::vector<double> values;

  explicit Array(const Shape& extents) : shape(extents), values(extents.count()) {}
  /// From float32 with any strides.
  explicit Array(const Tensor& tensor);

  /// Broadcasts: `index` may have more axes, and any position on an axis of extent 1.
  double operator[](const Index& index) const { return values[offset(index)]; }
  double& operator[](const Index& index) { return values[offset(index)]; }

 private:
  size_t offset(const Index& index) const;
};

using Arrays = std::vector<Array>;

void for_indices(const Shape& shape, const std::function<void(const Index&)>& visit);
Array generate(const Shape& shape, const std::function<double(const Index&)>& element);

/// Uniform in [low, high).
Tensor random_tensor(const Shape& shape, uint64_t seed, float low = -1, float high = 1);

/// Fails the test unless each element is within `relative` times the largest expected magnitude
/// (or times 1e-3, if that is larger).
void expect_close(const Tensor& actual, const Array& expected, double relative,
                  const std::string& what = {});
bool same_bits(const Tensor& a, const Tensor& b);

/// Runs `body` once on each Highway target that was built and that this processor has.
void for_each_target(const std::function<void()>& body);

/// The text of the exception that `action` throws, or "nothing thrown".
std::string error_of(const std::function<void()>& action);

/// The calls of operator new that `action` makes, on any thread.
int64_t count_allocations(const std::function<void()>& action);

}  // namespace nntrainer::test
