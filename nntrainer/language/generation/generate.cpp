#include "language/generation/generate.h"

#include <algorithm>
#include <chrono>

#include "base/random.h"
#include "language/generation/answer_text.h"
#include "language/generation/cached_decoder.h"
#include "language/generation/sampler.h"
#include "language/samples/chat_format.h"
#include "text/datum_json.h"
#include "text/unicode.h"

namespace nntrainer::language {
namespace {

using Clock = std::chrono::steady_clock;
using Ending = Generation::Ending;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::vector<std::string> stop_texts(const Properties& settings) {
  if (!settings.has("stop")) return {};
  const std::string text = settings.text("stop");
  std::vector<std::string> stops;
  try {
    require_utf8_text(text);
    if (!text.starts_with('[') || !trim(text.substr(1)).starts_with('"')) return {text};
    const Datum listed = parse_json(text);
    for (const Datum& stop : listed.items()) stops.push_back(stop.text());
  } catch (const Error& error) {
    throw settings.error("stop", "is wrong: ", error.what());
  }
  std::erase(stops, "");
  return stops;
}

class Generator {
 public:
  Generator(Model& model, std::shared_ptr<const ModelFiles> files, double adapter_scale)
      : files_(std::move(files)),
        decoder_(model, *files_, adapter_scale),
        tokenizer_memory_(decoder_.model(), files_->tokenizer_bytes()),
        format_(*files_) {}

  Generation run(std::span<const Message> messages, const TokenSink& sink,
                 const std::atomic<bool>& cancelled) {
    const Properties& settings = decoder_.model().settings();
    if (settings.real("top_p") > 1) throw settings.error("top_p", "is a share; use 0 to 1");
    const Clock::time_point start = Clock::now();
    const std::vector<int32_t> prompt = encode(messages, settings);
    // The last token is always read, for its logits.
    decoder_.keep_first(
        std::ranges::mismatch(std::span(prompt).first(prompt.size() - 1), decoder_.tokens()).in2 -
        decoder_.tokens().begin());
    Generation result{.prompt_tokens = std::ssize(prompt) - std::ssize(decoder_.tokens())};
    std::span<const float> logits;
    for (std::span rest = std::span(prompt).last(result.prompt_tokens); !rest.empty();) {
      if (cancelled) return {.ending = Ending::kCancelled};
      const size_t count = std::min<size_t>(rest.size(), CachedDecoder::kMostTokens);
      logits = decoder_.read(rest.first(count));
      rest = rest.subspan(count);
    }
    result.prompt_seconds = seconds_since(start);
    result.ending = answer(logits, settings, sink, cancelled, result);
    result.seconds = seconds_since(start) - result.prompt_seconds;
    return result;
  }

 private:
  bool is_raw(const Properties& settings) const {
    return settings.flag("raw") || !format_.has_template();
  }

  std::vector<int32_t> encode(std::span<const Message> messages, const Properties& settings) const {
    if (messages.empty()) throw invalid("there is no message to answer");
    Conversation conversation;
    const auto add = [&](const std::string& role, const std::string& content) {
      require_utf8_text(content);
      conversation.messages.push_back(message(known_role(role), content));
    };
    if (settings.has("system") && known_role(messages[0].role) != "system")
      add("system", settings.text("system"));
    for (const auto& [role, content] : messages) add(role, content);
    if (is_raw(settings) && conversation.messages.size() > 1)
      throw invalid(format_.has_template() ? "raw" : "a model without a chat template",
                    " continues one text, and takes no conversation or system message");
    std::vector<int32_t> prompt;
    for (const MarkedToken& token :
         is_raw(settings) ? format_.encode_text(MarkedText(messages[0].content), false)
                          : format_.encode_prompt(conversation, std::time(nullptr))) {
      prompt.push_back(token.id);
    }
    if (prompt.empty()) throw invalid("the prompt has no tokens");
    if (std::ssize(prompt) >= files_->config.context)
      throw invalid("the prompt has ", prompt.size(), " tokens, which fill the model's context of ",
                    files_->config.context);
    return prompt;
  }

  Ending answer(std::span<const float> logits, const Properties& settings, const TokenSink& sink,
                const std::atomic<bool>& cancelled, Generation& result) {
    const Tokenizer& tokenizer = format_.tokenizer();
    const Sampler sampler{settings.real("temperature"), settings.integer("top_k"),
                          settings.real("top_p")};
    const Random random = Random(settings.integer("seed")).fork("generate");
    const std::vector<std::string> stops = stop_texts(settings);
    const int64_t limit = std::min(settings.integer("max_tokens"),
                                   files_->config.context - std::ssize(decoder_.tokens()));
    AnswerText text(stops);
    const auto hand_over = [&](int32_t token, const std::string& piece) {
      result.text += piece;
      return !sink || sink(token, piece);
    };
    const auto finish = [&](Ending ending) {
      if (const std::string rest = text.add("", true); !rest.empty()) hand_over(-1, rest);
      return ending;
    };
    while (true) {
      const int32_t token = sampler.choose(logits, random.uniform(decoder_.tokens().size()));
      const bool is_special = tokenizer.added(token) != nullptr && tokenizer.added(token)->special;
      if (std::ranges::count(format_.stop_tokens(), token) > 0 ||
          (is_special && std::ranges::count(stops, tokenizer.token(token)) > 0))
        return finish(Ending::kStopped);
      std::string bytes = is_special ? "" : tokenizer.bytes_of(token);
      if (result.tokens.empty() && tokenizer.adds_space() && !is_raw(settings) &&
          bytes.starts_with(' '))
        bytes.erase(0, 1);
      result.tokens.push_back(token);
      if (!hand_over(token, text.add(bytes))) return Ending::kEndedBySink;
      if (text.has_stopped()) return Ending::kStopped;
      if (std::ssize(result.tokens) == limit) return finish(Ending::kLimit);
      if (cancelled) return Ending::kCancelled;
      logits = decoder_.read({&token, 1});
    }
  }

  std::shared_ptr<const ModelFiles> files_;
  CachedDecoder decoder_;
  Reservation tokenizer_memory_;
  ChatFormat format_;
};

}  // namespace

Generation generate(Model& model, const std::shared_ptr<const ModelFiles>& files,
                    double adapter_scale, std::span<const Message> messages, const TokenSink& sink,
                    const std::atomic<bool>& cancelled) {
  if (!model.memo()) {
    model.require_spare_memory(files->tokenizer_bytes());
    model.memo() = std::make_shared<Generator>(model, files, adapter_scale);
  }
  // A copy, since a sink that reads a tensor makes the model drop its own.
  const auto generator = std::static_pointer_cast<Generator>(model.memo());
  return generator->run(messages, sink, cancelled);
}

}  // namespace nntrainer::language
