#include <unistd.h>

#include <iostream>

#include "base/json.h"
#include "command.h"
#include "output.h"

namespace nntrainer::cli {
namespace {

std::string rate(int64_t tokens, double seconds) {
  return cat(tokens, " tokens at ", fixed(static_cast<double>(tokens) / seconds, 1), " a second");
}

/// Prints the answer as it comes.
Generation answer(Session& session, std::span<const Message> messages, bool json) {
  Generation result = session.generate(messages, [&](int32_t token, const std::string& text) {
    json ? print(JsonObject().add("token", token).add("piece", text)) : print_now(text);
    require_printed();
    return true;
  });
  const bool is_cut = result.ending == Generation::Ending::kLimit;
  if (json) {
    print(JsonObject()
              .add("text", result.text)
              .add("tokens", result.tokens)
              .add("ending", is_cut ? "limit" : "stop")
              .add("prompt_tokens", result.prompt_tokens)
              .add("prompt_seconds", result.prompt_seconds)
              .add("seconds", result.seconds));
    return result;
  }
  print("");
  if (is_cut) note("the answer has reached --max-tokens or the end of the model's context");
  if (isatty(STDERR_FILENO) != 0)
    note("read ", rate(result.prompt_tokens, result.prompt_seconds), ", wrote ",
         rate(std::ssize(result.tokens), result.seconds));
  return result;
}

/// Each line of standard input is a user's turn.
void converse(Session& session, bool json) {
  const bool is_typed = isatty(STDIN_FILENO) != 0;
  if (is_typed) note("Type a message and press Enter. Ctrl-D ends the conversation.");
  std::vector<Message> messages;
  for (std::string line;
       (!is_typed || std::fputs("> ", stderr) >= 0) && std::getline(std::cin, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (trim(line).empty()) continue;
    if (session.model().settings().flag("raw")) messages.clear();
    messages.push_back({"user", line});
    messages.push_back({"assistant", answer(session, messages, json).text});
  }
}

int generate(const Arguments& arguments) {
  Description description = describe(arguments);
  if (arguments.has("--stop"))
    description.section("model").set("stop", to_json(arguments.given.at("--stop")));
  Session session(std::move(description));
  language_of(session.model(), "generate");
  session.load_result();
  if (arguments.has("--prompt")) {
    const Message prompt{"user", arguments.text("--prompt")};
    answer(session, {&prompt, 1}, arguments.has("--json"));
  } else {
    converse(session, arguments.has("--json"));
  }
  return kDone;
}

}  // namespace

Command generate_command() {
  const Options own = {
      {"--prompt", "TEXT", "A user's turn; without it, each line of standard input is one"},
      {"--system", "TEXT", "The system message", Kind::kText, "model.system"},
      {"--raw", "", "Continues the prompt's text, without the chat template", Kind::kFlag,
       "model.raw"},
      {"--max-tokens", "N", "The most tokens in an answer (512)", Kind::kCount, "model.max_tokens"},
      {"--temperature", "T", "0 takes the likeliest token; above that, --seed decides (0)",
       Kind::kNonNegative, "model.temperature"},
      {"--top-k", "K", "Chooses among the K likeliest tokens", Kind::kIndex, "model.top_k"},
      {"--top-p", "P", "Chooses among the fewest whose probabilities add up to P", Kind::kPositive,
       "model.top_p"},
      {.name = "--stop",
       .value = "TEXT",
       .help = "A text or token that also ends an answer",
       .repeats = true},
  };
  return {"generate", "Lets a language model answer a prompt, or hold a conversation",
          own + weight_options(), generate};
}

}  // namespace nntrainer::cli
