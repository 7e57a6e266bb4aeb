#include <gtest/gtest.h>
#include <ml-api-common.h>

#include <cstdlib>

#include "guard.h"
#include "platform.h"

namespace nntrainer::capi {
namespace {

int status_when(const char* answer) {
  setenv("TIZEN_FEATURE", answer, 1);
  int status = ML_ERROR_NONE;
  try {
    enter_platform();
  } catch (const Failure& failure) {
    status = failure.status;
  }
  unsetenv("TIZEN_FEATURE");
  return status;
}

TEST(Tizen, CallsNeedTheFeatureAndMessagesGoToDlog) {
  EXPECT_EQ(status_when("no"), ML_ERROR_NOT_SUPPORTED);
  EXPECT_EQ(status_when("broken"), ML_ERROR_NOT_SUPPORTED);
  EXPECT_EQ(status_when("denied"), ML_ERROR_PERMISSION_DENIED);
  EXPECT_EQ(status_when("yes"), ML_ERROR_NONE);
  EXPECT_EQ(status_when("no"), ML_ERROR_NONE) << "a yes is remembered";

  testing::internal::CaptureStderr();
  log_info("one");
  log_warning("100%s");
  log_message(LogLevel::kError, "three");
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "I/nntrainer: one\nW/nntrainer: 100%s\nE/nntrainer: three\n");
  set_log_sink({});
}

}  // namespace
}  // namespace nntrainer::capi
