#include "support/reference.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <cstring>

#include "base/random.h"
#include "tensor/zip.h"

namespace nntrainer::test {

Array::Array(const Tensor& tensor) : shape(tensor.shape()) {
  const Tensor dense = tensor.clone();
  values.assign(dense.data(), dense.data() + dense.count());
}

size_t Array::offset(const Index& index) const {
  int64_t at = 0;
  for (int axis = -shape.rank(); axis < 0; ++axis)
    at = at * shape[axis] + (shape[axis] == 1 ? 0 : index[axis]);
  return at;
}

void for_indices(const Shape& shape, const std::function<void(const Index&)>& visit) {
  Index index = Index::filled(shape.rank(), 0);
  for (int64_t left = shape.count(); left > 0; --left) {
    visit(index);
    for (int axis = shape.rank() - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis)
      index[axis] = 0;
  }
}

Array generate(const Shape& shape, const std::function<double(const Index&)>& element) {
  Array array(shape);
  size_t next = 0;
  for_indices(shape, [&](const Index& index) { array.values[next++] = element(index); });
  return array;
}

Tensor random_tensor(const Shape& shape, uint64_t seed, float low, float high) {
  Tensor tensor = Tensor::uninitialized(shape);
  const Random random(seed);
  float* data = tensor.data();
  for (int64_t i = 0, count = tensor.count(); i < count; ++i)
    data[i] = low + (high - low) * random.uniform(i);
  return tensor;
}

void expect_close(const Tensor& actual, const Array& expected, double relative,
                  const std::string& what) {
  ASSERT_EQ(to_string(actual.shape()), to_string(expected.shape)) << what;
  double scale = 1e-3;
  for (const double value : expected.values) scale = std::max(scale, std::abs(value));
  const Comparison comparison =
      compare(actual, {expected.shape, [&](const Index& index) { return expected[index]; }},
              {.absolute = relative * scale});
  ASSERT_TRUE(comparison.agrees()) << what << ": " << to_string(comparison);
}

bool same_bits(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype() &&
         std::memcmp(a.clone().raw(), b.clone().raw(), a.bytes()) == 0;
}

void for_each_target(const std::function<void()>& body) {
  struct Restore {
    ~Restore() { hwy::SetSupportedTargetsForTest(0); }
  } const restore;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    body();
  }
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "nothing thrown";
}

}  // namespace nntrainer::test
