#include <algorithm>

#include "base/json.h"
#include "command.h"
#include "output.h"

namespace nntrainer::cli {
namespace {

/// The text, with each scored stretch in double brackets.
void print_marked(const TokenizedSample& sample) {
  std::string text;
  for (size_t k = 0; k < sample.tokens.size(); ++k) {
    const bool is_scored = sample.scored[k] != 0;
    if (is_scored && (k == 0 || sample.scored[k - 1] == 0)) text += "[[";
    text += sample.spelling(sample.tokens[k]);
    if (is_scored && (k + 1 == sample.tokens.size() || sample.scored[k + 1] == 0)) text += "]]";
  }
  print(sample.place, ": ", sample.tokens.size(), " tokens, of which [[",
        std::ranges::count(sample.scored, 1), "]] are scored\n", text, "\n");
}

int tokenize(const Arguments& arguments) {
  Session session(describe(arguments));
  const Section* section = session.model().description().find("train_set");
  session.tokenize(
      section != nullptr ? *section : Section{"train_set"}, [&](const TokenizedSample& sample) {
        if (arguments.has("--json")) {
          print(JsonObject()
                    .add("tokens", std::vector(sample.tokens.begin(), sample.tokens.end()))
                    .add("scored", std::vector(sample.scored.begin(), sample.scored.end())));
        } else {
          print_marked(sample);
        }
        require_printed();
      });
  return kDone;
}

}  // namespace

Command tokenize_command() {
  const Options own = {{"--data", "FILE", "Samples: .jsonl, .json, .csv, .tsv, .txt or .md",
                        Kind::kText, "train_set.path", true}};
  return {"tokenize", "Shows a language model's tokens for each sample, and which are scored",
          own + text_options(), tokenize};
}

}  // namespace nntrainer::cli
