#pragma once

#include <gtest/gtest.h>
#include <nntrainer-extensions.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#define ASSERT_OK(call) ASSERT_EQ(call, ML_ERROR_NONE) << nntrainer_last_error()
#define EXPECT_OK(call) EXPECT_EQ(call, ML_ERROR_NONE) << nntrainer_last_error()
#define EXPECT_INVALID(call) EXPECT_EQ(call, ML_ERROR_INVALID_PARAMETER)
/// Also that the error's text has `text` in it.
#define EXPECT_REFUSED(call, text) \
  EXPECT_INVALID(call);            \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, text, nntrainer_last_error())

namespace nntrainer::test {

/// y = x * weight + bias, from three numbers to two, by plain gradient descent.
inline constexpr const char* kLinearIni = R"(
[model]
loss = mse
batch_size = 4
threads = 1
[optimizer]
type = sgd
learning_rate = 0.1
[FC]
type = fully_connected
input_shape = 3
unit = 2
)";

inline std::vector<unsigned int> extents(ml_tensors_info_h info, unsigned int index) {
  ml_tensor_dimension dimension;
  EXPECT_OK(ml_tensors_info_get_tensor_dimension(info, index, dimension));
  return {dimension, std::find(dimension, dimension + ML_TENSOR_RANK_LIMIT, 0U)};
}

inline std::string tensor_name(ml_tensors_info_h info, unsigned int index) {
  char* name = nullptr;
  EXPECT_OK(ml_tensors_info_get_tensor_name(info, index, &name));
  std::string copy = name != nullptr ? name : "(none)";
  std::free(name);
  return copy;
}

/// Destroys its model.
struct ScopedModel {
  ScopedModel() { EXPECT_OK(ml_train_model_construct(&handle)); }
  explicit ScopedModel(const std::string& ini, bool compile = true) {
    EXPECT_OK(nntrainer_model_construct_from_string(ini.c_str(), nullptr, &handle));
    if (!compile) return;
    EXPECT_OK(nntrainer_model_compile(handle));
  }
  ScopedModel(const ScopedModel&) = delete;
  ScopedModel& operator=(const ScopedModel&) = delete;
  ~ScopedModel() { EXPECT_OK(ml_train_model_destroy(handle)); }

  operator ml_train_model_h() const { return handle; }

  std::vector<float> tensor(const char* name = "fc.weight", size_t count = 6) const {
    std::vector<float> values(count);
    EXPECT_OK(nntrainer_model_get_tensor(handle, name, values.data(), count));
    return values;
  }

  ml_train_model_h handle = nullptr;
};

/// Ten samples of a linear map from three numbers to two.
struct LinearSamples {
  static constexpr size_t kCount = 10;

  LinearSamples() {
    for (size_t k = 0; k < kCount * 3; ++k) x.push_back(static_cast<float>(k * 7 % 11) / 5 - 1);
    for (size_t k = 0; k < kCount; ++k)
      y.insert(y.end(), {x[3 * k] - x[3 * k + 1], 2 * x[3 * k + 2] + 1});
    input = {x.data(), x.size(), NNTRAINER_FLOAT32, 0, nullptr};
    label = {y.data(), y.size(), NNTRAINER_FLOAT32, 0, nullptr};
  }
  LinearSamples(const LinearSamples&) = delete;
  LinearSamples& operator=(const LinearSamples&) = delete;

  std::vector<float> x;
  std::vector<float> y;
  nntrainer_array_s input{};
  nntrainer_array_s label{};
  nntrainer_samples_s samples{kCount, &input, 1, &label, 1};
};

}  // namespace nntrainer::test
