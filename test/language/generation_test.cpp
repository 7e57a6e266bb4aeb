#include <gtest/gtest.h>

#include <cmath>

#include "language/generation/answer_text.h"
#include "language/generation/sampler.h"

namespace nntrainer::language {
namespace {

/// How often each token comes, over evenly spaced draws.
std::vector<double> shares(const Sampler& sampler) {
  constexpr int kDraws = 1000;
  const std::vector<float> logits = {std::log(0.1F), std::log(0.4F), std::log(0.2F),
                                     std::log(0.3F)};
  std::vector<double> found(logits.size());
  for (int k = 0; k < kDraws; ++k)
    found[sampler.choose(logits, (k + 0.5) / kDraws)] += 1.0 / kDraws;
  return found;
}

TEST(Sampler, DrawsFromWhatTemperatureTopKAndTopPLeave) {
  const std::pair<Sampler, std::vector<double>> cases[] = {
      {{0, 0, 1}, {0, 1, 0, 0}},
      {{1, 0, 1}, {0.1, 0.4, 0.2, 0.3}},
      {{0.5, 9, 1}, {1.0 / 30, 16.0 / 30, 4.0 / 30, 9.0 / 30}},
      {{1, 2, 1}, {0, 4.0 / 7, 0, 3.0 / 7}},
      {{1, 0, 0.75}, {0, 4.0 / 9, 2.0 / 9, 3.0 / 9}},
      {{1, 3, 0.75}, {0, 4.0 / 7, 0, 3.0 / 7}},
  };
  for (const auto& [sampler, expected] : cases) {
    const std::vector<double> found = shares(sampler);
    for (size_t k = 0; k < found.size(); ++k) EXPECT_NEAR(found[k], expected[k], 1.5e-3);
  }
}

TEST(AnswerText, HoldsBackOnlyWhatIsUncertain) {
  AnswerText text({"END", "\xc3\xa9!"});
  EXPECT_EQ(text.add("aEN"), "a");
  EXPECT_EQ(text.add("E\xe2\x9c"), "EN");
  EXPECT_EQ(text.add("x\xff\xc3"), "E\xef\xbf\xbdx\xef\xbf\xbd");
  EXPECT_EQ(text.add("\xa9"), "");
  EXPECT_FALSE(text.has_stopped());
  EXPECT_EQ(text.add("?END more"), "\xc3\xa9?");
  EXPECT_TRUE(text.has_stopped());
  EXPECT_EQ(text.add("", true), "");
}

}  // namespace
}  // namespace nntrainer::language
