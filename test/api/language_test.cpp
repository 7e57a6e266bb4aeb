// A language model through the C API, and so through the C++ one.

#include <cmath>
#include <functional>

#include "api/support.h"
#include "support/scratch_folder.h"

namespace nntrainer::test {
namespace {

constexpr const char* kIni =
    "[model]\nthreads=1\nmax_tokens=9\n[lm]\nbackbone=test/data/language\n";
constexpr nntrainer_message_s kQuestion{nullptr, "Key?"};

using OnToken = std::function<bool(int32_t, const char*)>;

int generate(ml_train_model_h model, OnToken on_token, char** text = nullptr) {
  const auto call = [](int32_t token, const char* piece, void* context) {
    return (*static_cast<OnToken*>(context))(token, piece);
  };
  return nntrainer_model_generate(model, &kQuestion, 1, on_token ? +call : nullptr, &on_token,
                                  text);
}

std::string answer(ml_train_model_h model, OnToken on_token = {}) {
  char* text = nullptr;
  EXPECT_OK(generate(model, std::move(on_token), &text));
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  return text != nullptr ? text : "(none)";
}

TEST(LanguageApi, LearnsAnswersExportsAndLoads) {
  const ScratchFolder folder;
  const std::string chats =
      folder.write("chats.jsonl", R"({"prompt": "Key?", "completion": "Pot"})");
  const ScopedModel model(std::string(kIni) + "lora_rank=4\n[optimizer]\nlearning_rate=0.02\n");
  const std::string before = answer(model);
  ASSERT_OK(nntrainer_model_set(model, "train_set", "path", chats.c_str()));
  ASSERT_OK(nntrainer_model_set(model, "model", "epochs", "30"));
  EXPECT_EQ(answer(model), before);
  int64_t tokens = 0;
  const auto count = [](const nntrainer_progress_s* progress, void* total) {
    *static_cast<int64_t*>(total) = progress->tokens;
  };
  ASSERT_OK(nntrainer_model_fit(model, nullptr, nullptr, count, &tokens));
  EXPECT_EQ(answer(model), "Pot");  // and so no key of the old weights was kept

  std::vector<uint8_t> scored;
  const auto keep = [](const int32_t*, const uint8_t* flags, size_t length, void* kept) {
    static_cast<std::vector<uint8_t>*>(kept)->assign(flags, flags + length);
  };
  ASSERT_OK(nntrainer_model_tokenize(model, chats.c_str(), keep, &scored));
  EXPECT_EQ(std::ranges::count(scored, 1), 4);
  EXPECT_EQ(tokens,
            30 * (std::ssize(scored) - 2));  // neither the end of the turn nor the line break

  const std::string adapter = folder.path("adapter/");
  ASSERT_OK(nntrainer_model_export(model, adapter.c_str(), true, 0));
  const ScopedModel other(kIni);
  EXPECT_EQ(answer(other), before);
  ASSERT_OK(nntrainer_model_load_weights(other, adapter.c_str(), false));
  EXPECT_EQ(answer(other), "Pot");
  ASSERT_OK(nntrainer_model_set(other, "model", "stop", "t"));
  EXPECT_EQ(answer(other), "Po");
  const std::vector<float> zeros(32);
  EXPECT_REFUSED(nntrainer_model_set_tensor(other, "model.norm.weight", zeros.data(), 32),
                 "only its adapters");
}

TEST(LanguageApi, ACallbackEndsOrCancelsAnAnswer) {
  const ScopedModel model(kIni);
  std::string pieces;
  const std::string whole = answer(model, [&](int32_t, const char* piece) {
    pieces += piece;
    model.tensor("model.norm.weight", 32);
    EXPECT_REFUSED(generate(model, {}), "is running");
    return true;
  });
  EXPECT_EQ(pieces, whole);
  int calls = 0;
  EXPECT_OK(generate(model, [&](int32_t, const char*) { return ++calls < 2; }));
  EXPECT_EQ(generate(model,
                     [&](int32_t, const char*) {
                       return ++calls > 0 && nntrainer_model_cancel(model) == 0;
                     }),
            NNTRAINER_ERROR_CANCELLED);
  EXPECT_EQ(calls, 3);
  EXPECT_EQ(answer(model), whole);
}

TEST(LanguageApi, RefusesMisuse) {
  const ScopedModel model(kIni);
  for (const auto& [message, cause] :
       {std::pair<nntrainer_message_s, const char*>{{"user", nullptr}, "is null"},
        {{"pilot", "a"}, "is not known"},
        {{"user", "\xff"}, "not UTF-8"}}) {
    EXPECT_REFUSED(nntrainer_model_generate(model, &message, 1, nullptr, nullptr, nullptr), cause);
  }
  EXPECT_REFUSED(nntrainer_model_generate(model, &kQuestion, 0, nullptr, nullptr, nullptr),
                 "no message");
  EXPECT_REFUSED(nntrainer_model_generate(model, nullptr, 1, nullptr, nullptr, nullptr), "is null");
  EXPECT_REFUSED(nntrainer_model_tokenize(model, "a.jsonl", nullptr, nullptr), "is null");
  EXPECT_REFUSED(nntrainer_model_export(model, nullptr, false, 0), "is null");
  EXPECT_REFUSED(generate(ScopedModel(kLinearIni), {}), "needs a language model");
}

}  // namespace
}  // namespace nntrainer::test
