// Use and misuse of each function of ml-api-common.h.

#include "api/support.h"

namespace nntrainer::test {
namespace {

TEST(MlApiCommon, DescribesTensors) {
  ml_tensors_info_h info = nullptr;
  ml_tensors_info_h extended = nullptr;
  ASSERT_OK(ml_tensors_info_create(&info));
  ASSERT_OK(ml_tensors_info_create_extended(&extended));
  bool valid = true;
  EXPECT_OK(ml_tensors_info_validate(info, &valid));
  EXPECT_FALSE(valid);
  EXPECT_INVALID(ml_tensors_info_clone(extended, info));
  EXPECT_INVALID(ml_tensors_info_set_count(info, 0));
  EXPECT_INVALID(ml_tensors_info_set_count(info, ML_TENSOR_SIZE_LIMIT + 1));

  const ml_tensor_dimension five = {2, 3, 1, 1, 5};
  for (ml_tensors_info_h each : {info, extended}) {
    ASSERT_OK(ml_tensors_info_set_count(each, 2));
    for (const unsigned int k : {0, 1}) {
      EXPECT_OK(ml_tensors_info_set_tensor_type(
          each, k, k == 0 ? ML_TENSOR_TYPE_FLOAT64 : ML_TENSOR_TYPE_UINT8));
      EXPECT_OK(ml_tensors_info_set_tensor_dimension(each, k, five));
    }
  }
  size_t bytes = 0;
  EXPECT_OK(ml_tensors_info_get_tensor_size(info, 0, &bytes));
  EXPECT_EQ(bytes, 48U);
  EXPECT_OK(ml_tensors_info_get_tensor_size(extended, -1, &bytes));
  EXPECT_EQ(bytes, 270U);
  EXPECT_OK(ml_tensors_info_set_tensor_name(info, 1, "b"));
  EXPECT_OK(ml_tensors_info_clone(extended, info));
  EXPECT_EQ(tensor_name(extended, 0) + tensor_name(extended, 1), "(none)b");
  unsigned int count = 0;
  ml_tensor_type_e type = ML_TENSOR_TYPE_UNKNOWN;
  EXPECT_OK(ml_tensors_info_get_count(extended, &count));
  EXPECT_OK(ml_tensors_info_get_tensor_type(extended, 1, &type));
  EXPECT_EQ(count, 2U);
  EXPECT_EQ(type, ML_TENSOR_TYPE_UINT8);

  const ml_tensor_dimension leading_zero = {0, 1};
  const ml_tensor_dimension gap = {1, 0, 1};
  const ml_tensor_dimension huge = {~0U, ~0U, ~0U, ~0U};
  ml_tensor_dimension room;
  char* name = nullptr;
  EXPECT_INVALID(ml_tensors_info_set_tensor_dimension(info, 0, leading_zero));
  EXPECT_INVALID(ml_tensors_info_set_tensor_dimension(info, 0, gap));
  EXPECT_INVALID(ml_tensors_info_set_tensor_dimension(info, 0, nullptr));
  EXPECT_INVALID(ml_tensors_info_set_tensor_dimension(info, 2, five));
  EXPECT_INVALID(ml_tensors_info_get_tensor_dimension(info, 2, room));
  EXPECT_INVALID(ml_tensors_info_get_tensor_dimension(info, 0, nullptr));
  EXPECT_INVALID(ml_tensors_info_set_tensor_type(info, 0, ML_TENSOR_TYPE_UNKNOWN));
  EXPECT_INVALID(ml_tensors_info_get_tensor_type(info, 2, &type));
  EXPECT_INVALID(ml_tensors_info_set_tensor_name(info, 2, "c"));
  EXPECT_INVALID(ml_tensors_info_get_tensor_name(info, 2, &name));
  EXPECT_INVALID(ml_tensors_info_get_tensor_name(info, 0, nullptr));
  EXPECT_INVALID(ml_tensors_info_get_tensor_size(info, -2, &bytes));
  EXPECT_INVALID(ml_tensors_info_get_count(info, nullptr));
  EXPECT_INVALID(ml_tensors_info_validate(nullptr, &valid));
  EXPECT_INVALID(ml_tensors_info_create(nullptr));
  EXPECT_INVALID(ml_tensors_info_create_extended(nullptr));
  EXPECT_OK(ml_tensors_info_set_tensor_dimension(info, 0, huge));
  EXPECT_INVALID(ml_tensors_info_get_tensor_size(info, 0, &bytes));
  EXPECT_OK(ml_tensors_info_destroy(info));
  EXPECT_OK(ml_tensors_info_destroy(extended));
  EXPECT_INVALID(ml_tensors_info_destroy(info));
}

TEST(MlApiCommon, HoldsTensors) {
  ml_tensors_info_h info = nullptr;
  ml_tensors_data_h data = nullptr;
  ml_tensors_data_h copy = nullptr;
  const ml_tensor_dimension three = {3};
  ASSERT_OK(ml_tensors_info_create(&info));
  ASSERT_OK(ml_tensors_info_set_count(info, 1));
  ASSERT_OK(ml_tensors_info_set_tensor_type(info, 0, ML_TENSOR_TYPE_UINT8));
  EXPECT_INVALID(ml_tensors_data_create(info, &data));
  ASSERT_OK(ml_tensors_info_set_tensor_dimension(info, 0, three));
  ASSERT_OK(ml_tensors_data_create(info, &data));
  EXPECT_INVALID(ml_tensors_data_destroy(info));
  EXPECT_INVALID(ml_tensors_info_destroy(data));
  EXPECT_OK(ml_tensors_info_destroy(info));

  EXPECT_OK(ml_tensors_data_set_tensor_data(data, 0, "ab", 2));
  EXPECT_INVALID(ml_tensors_data_set_tensor_data(data, 0, "abcd", 4));
  EXPECT_INVALID(ml_tensors_data_set_tensor_data(data, 0, "abcd", 0));
  EXPECT_INVALID(ml_tensors_data_set_tensor_data(data, 0, nullptr, 1));
  EXPECT_INVALID(ml_tensors_data_clone(data, nullptr));
  ASSERT_OK(ml_tensors_data_clone(data, &copy));
  EXPECT_OK(ml_tensors_data_destroy(data));
  void* raw = nullptr;
  size_t bytes = 0;
  EXPECT_INVALID(ml_tensors_data_get_tensor_data(copy, 1, &raw, &bytes));
  EXPECT_INVALID(ml_tensors_data_get_info(data, &info));
  ASSERT_OK(ml_tensors_data_get_tensor_data(copy, 0, &raw, &bytes));
  EXPECT_EQ(std::string(static_cast<char*>(raw), bytes), std::string("ab\0", 3));
  ASSERT_OK(ml_tensors_data_get_info(copy, &info));
  EXPECT_EQ(extents(info, 0), std::vector<unsigned int>{3});
  EXPECT_OK(ml_tensors_info_destroy(info));
  EXPECT_OK(ml_tensors_data_destroy(copy));
}

}  // namespace
}  // namespace nntrainer::test
