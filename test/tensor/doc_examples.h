#pragma once

#include <gtest/gtest.h>

#include <filesystem>

#include "support/scratch_folder.h"

/// Runs an example of the manual in an empty working directory.
class TensorDocs : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::current_path(folder_.path(".")); }
  void TearDown() override { std::filesystem::current_path(start_); }

 private:
  std::filesystem::path start_ = std::filesystem::current_path();
  nntrainer::test::ScratchFolder folder_;
};
