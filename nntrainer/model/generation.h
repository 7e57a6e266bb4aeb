#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace nntrainer {

/// One turn of a conversation.
struct Message {
  std::string role;  // system, user, assistant or tool
  std::string content;
};

/// Gets each new token with the text that it completes, which is whole UTF-8 and may be empty. Text
/// that was held back to the end comes with the token -1. False ends the answer.
using TokenSink = std::function<bool(int32_t token, const std::string& text)>;

/// What a language model has added to its prompt.
struct Generation {
  enum class Ending { kStopped, kLimit, kEndedBySink, kCancelled };

  std::string text{};
  std::vector<int32_t> tokens{};  // without the stop token
  Ending ending = Ending::kStopped;
  int64_t prompt_tokens = 0;  // that were not in the cache
  double prompt_seconds = 0;
  double seconds = 0;  // after the prompt
};

/// A sample as a language model trains on it.
struct TokenizedSample {
  std::string place;
  std::span<const int32_t> tokens;
  std::span<const uint8_t> scored;  // 0 or 1 for each token
  /// The bytes that a token stands for.
  const std::function<std::string(int32_t token)>& spelling;
};

using SampleSink = std::function<void(const TokenizedSample& sample)>;

struct ExportOptions {
  bool only_trained = false;
  /// 8 or 4 stores frozen matrices and embedding tables in blocks of such integers; 0 as they are.
  int quantized_bits = 0;
};

}  // namespace nntrainer
