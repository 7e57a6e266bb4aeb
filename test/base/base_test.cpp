#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/keys/properties.h"
#include "base/random.h"
#include "base/system/thread_pool.h"
#include "support/reference.h"

namespace nntrainer::test {
namespace {

using testing::HasSubstr;

Properties one_key(Kind kind, const std::string& value) {
  return {{"layer", {{"key", value, 7}}, "m.ini", 5}, {{"key", kind, kRequired, "", "left right"}}};
}

TEST(Properties, ReadValuesAsPeopleWriteThem) {
  EXPECT_EQ(one_key(Kind::kCount, "010").integer("key"), 10);
  EXPECT_EQ(one_key(Kind::kBytes, "1.5 GiB").integer("key"), 3 << 29);
  EXPECT_EQ(one_key(Kind::kBytes, "96m").integer("key"), 96 << 20);
  EXPECT_EQ(one_key(Kind::kReal, "-.5e-1").real("key"), -0.05);
  EXPECT_TRUE(one_key(Kind::kFlag, "True").flag("key"));
  EXPECT_THAT(one_key(Kind::kPair, "3").pair("key"), testing::ElementsAre(3, 3));
  EXPECT_THAT(one_key(Kind::kCounts, "[1, 2]").integers("key"), testing::ElementsAre(1, 2));
  EXPECT_THAT(one_key(Kind::kShape, "3 : 4").shape("key"), testing::ElementsAre(1, 1, 3, 4));
}

TEST(Properties, RefuseBadValuesWithTheirPlace) {
  const std::vector<std::pair<Kind, std::string>> cases = {
      {Kind::kCount, "5abc"},       {Kind::kCount, "2.7"},      {Kind::kCount, "0"},
      {Kind::kCount, "4294967297"}, {Kind::kReal, "nan"},       {Kind::kReal, "1e39"},
      {Kind::kReal, "0,5"},         {Kind::kPositive, "1e-50"}, {Kind::kFraction, "1"},
      {Kind::kPair, "1,2,3"},       {Kind::kCounts, "1,,2"},    {Kind::kShape, "1:1:1:1:1"},
      {Kind::kBytes, "96X"},        {Kind::kBytes, "-1M"},      {Kind::kFlag, "maybe"},
      {Kind::kChoice, "rihgt"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(error_of([&] { one_key(bad.first, bad.second); }),
                HasSubstr("m.ini:7 [layer]: key = " + bad.second));
  }
  EXPECT_THAT(error_of([] { one_key(Kind::kChoice, "rihgt"); }), HasSubstr("did you mean right?"));
}

TEST(Shape, RefusesNineAxesAndOverflow) {
  EXPECT_EQ(Shape().count(), 1);
  EXPECT_THAT(error_of([] { Shape::filled(9, 1); }), HasSubstr("at most 8"));
  EXPECT_THAT(error_of([] { Shape::filled(8, 1 << 30).count(); }), HasSubstr("too large"));
}

TEST(Random, HasTheRightMomentsAndIndependentForks) {
  constexpr int kDraws = 40000;
  const Random a = Random(3).fork("a");
  const Random b = Random(3).fork("b");
  double uniform = 0;
  double squares = 0;
  double products = 0;
  for (int i = 0; i < kDraws; ++i) {
    uniform += a.uniform(i);
    squares += a.normal(i) * a.normal(i);
    products += a.normal(i) * b.normal(i);
  }
  const double four_sigma = 4 / std::sqrt(kDraws);
  EXPECT_NEAR(uniform / kDraws, 0.5, four_sigma / std::sqrt(12));
  EXPECT_NEAR(squares / kDraws, 1, four_sigma * std::sqrt(2));
  EXPECT_NEAR(products / kDraws, 0, four_sigma);
}

TEST(ThreadPool, RunsEachTaskOnceAlsoAfterItsWorkersSlept) {
  ThreadPool pool(3);
  for (int round = 0; round < 400; ++round) {
    if (round % 100 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    std::vector<int> runs(round % 23);
    std::atomic<bool> thread_in_range = true;
    pool.for_each(static_cast<int64_t>(runs.size()), [&](int64_t task, int thread) {
      ++runs[task];
      if (thread < 0 || thread >= pool.threads()) thread_in_range = false;
    });
    ASSERT_THAT(runs, testing::Each(1));
    ASSERT_TRUE(thread_in_range);
  }
}

TEST(Sources, AFolderIncludesOnlyThoseAboveIt) {
  namespace fs = std::filesystem;
  const std::vector<std::string> order = {
      "base",
      "base/keys",
      "base/system",
      "kernels/operands",
      "kernels/simd",
      "kernels/elementwise",
      "kernels/reduction",
      "kernels/matrix",

      "kernels/convolution/common",
      "kernels/convolution/direct",
      "kernels/convolution/depthwise",
      "kernels/convolution/winograd",
      "kernels/convolution",
      "kernels/sequence",
      "kernels/tiles",
      "kernels/int8",
      "kernels/codes",
      "kernels/bf16",
      "tensor",
      "graph",
      "ops",
      "ops/elementwise",
      "ops/indexing",
      "ops/reduction",
      "ops/matrix",
      "ops/image",
      "ops/sequence",
      "compiler/plan",
      "compiler/passes",
      "compiler/memory",
      "compiler",
      "runtime",
      "lazy",
      "layers",
      "layers/types",
      "optimizers",
      "data/text",
      "data/recognition",
      "data/samples",
      "data/preprocessing",
      "data/archives",
      "data/arrays",
      "data/audio",
      "data/images",
      "data/recordings",
      "data/tables",
      "data/unicode",
      "data",
      "formats",
      "compat",
      "model",
      "model/weights",
      "model/training",
      "model/session",
      "app",
      "inference",
      "precision",
      "classes",
      "spectrogram",
      "import/source",
      "import/graph",
      "import/backbone",
      "import/onnx/file",
      "import/onnx/spelling",
      "import/onnx/operators",
      "import/onnx/export",
      "import/onnx",
      "import/tflite",
      "import",
      "text",
      "text/jinja",
      "text/tokens",
      "language/files",
      "language/graph",
      "language/samples",
      "language/generation",
      "language/exchange",
      "language/encoder",
      "language",
  };
  const auto level = [&](const fs::path& file) {
    return std::find(order.begin(), order.end(), file.parent_path()) - order.begin();
  };
  int includes = 0;
  for (const auto& entry : fs::recursive_directory_iterator("nntrainer")) {
    const fs::path path = entry.path().lexically_relative("nntrainer");
    if (!path.has_parent_path() || (path.extension() != ".h" && path.extension() != ".cpp"))
      continue;
    ASSERT_THAT(order, testing::Contains(path.parent_path().string()));
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with("#include \"")) continue;
      EXPECT_LE(level(split(line, '"')[1]), level(path)) << path << ": " << line;
      ++includes;
    }
  }
  EXPECT_GT(includes, 0);
}

}  // namespace
}  // namespace nntrainer::test
