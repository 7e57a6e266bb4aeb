#include "language/samples/dialects.h"

#include <algorithm>

#include "data/preprocessing/preprocessing.h"
#include "text/datum_json.h"

namespace nntrainer::language {
namespace {

using Names = std::initializer_list<std::string_view>;

const Names kChats = {"messages", "conversations", "conversation"};
const Names kAnswers = {"completion", "output", "response", "answer"};

/// The first of the columns that the row has, in any case. An empty one gives way to a later one.
Datum column(const Datum& row, Names names) {
  Datum found;
  for (const std::string_view name : names) {
    for (const auto& [key, value] : row.members()) {
      if (!value.is_given() || column_key(key.text()) != name) continue;
      if (!found.is_given() || found == "") found = value;
    }
  }
  return found;
}

/// A number in a file stands for its digits.
std::string text_of(const Datum& value, std::string_view what) {
  if (value.is_number()) return json_text(value).bytes;
  if (!value.is_text()) throw invalid(what, value.is_given() ? " must be text" : " is missing");
  return value.text();
}

std::string content_of(const Datum& content) {
  if (!content.is_list()) return text_of(content, "a message's content");
  std::string text;
  for (const Datum& part : content.items()) {
    if (part.is_object() && part["type"] != "text")
      throw Error(Code::kNotSupported, "a message has a part of type ",
                  python_text(part["type"]).bytes.substr(0, 60), "; only text is read");
    text += text_of(part.is_object() ? part["text"] : part, "a part of a message");
  }
  return text;
}

void add_messages(Datum list, Datum::List& messages) {
  if (list.is_text()) list = parse_json(list.text());  // as a table's cell holds it
  for (const Datum& each : list.items()) {
    if (!each.is_object()) each.refuse("a message");
    const Datum content = each["content"].or_else(each["value"]);
    messages.push_back(
        each.with("role",
                  known_role(text_of(each["role"].or_else(each["from"]), "a message's role")))
            .with("content",
                  !content.is_given() && each["tool_calls"].is_true() ? "" : content_of(content))
            .with("from", {})
            .with("value", {}));
  }
}

Example read_pair(const Datum& row, const Datum& answer) {
  const Datum question = column(row, {"prompt", "instruction", "question"});
  const Datum context = column(row, {"input", "context"});
  Example example;
  Datum::List& messages = example.chat.messages;
  std::string prompt;
  if (question.is_list()) {
    add_messages(question, messages);
  } else {
    const Datum history = column(row, {"history"});
    for (const Datum& turn : history.is_list() ? history.items() : Datum::List()) {
      if (turn.items().size() != 2)
        throw invalid("each turn of history must be a question and an answer");
      messages.push_back(message("user", text_of(turn.items()[0], "a question")));
      messages.push_back(message("assistant", text_of(turn.items()[1], "an answer")));
    }
    prompt = text_of(question.or_else(context.is_true() ? context : Datum()),
                     "the prompt or instruction");
    if (question.is_given() && context.is_given() && context != "")
      prompt += "\n\n" + text_of(context, "the input");
    messages.push_back(message("user", prompt));
  }
  example.chat.first_scored = messages.size();
  if (answer.is_list()) {
    add_messages(answer, messages);
    return example;
  }
  const std::string completion = text_of(answer, "the answer");
  messages.push_back(message("assistant", completion));
  example.lacks_answer = completion.empty();
  if (messages.size() > 2 || question.is_list()) return example;
  example.plain.append(prompt, kOnlyText);
  // A completion goes on where its prompt ends, but an answer starts a line.
  example.plain.append(column(row, {"prompt"}).is_given() ? completion : "\n" + completion,
                       kOnlyText | kScored);
  return example;
}

std::string column_names(const Datum& row) {
  std::string names;
  for (const auto& [key, value] : row.members()) {
    if (names.size() < 200) names += cat(names.empty() ? "" : ", ", key.text().substr(0, 40));
  }
  return names.empty() ? "nothing" : names;
}

}  // namespace

bool holds_samples(const std::string& column) {
  const std::string name = lower_case(column);
  return name == "text" || std::ranges::count(kChats, name) > 0 ||
         std::ranges::count(kAnswers, name) > 0;
}

Example read_example(const Datum& row, const std::string& text_column) {
  if (!text_column.empty()) {
    const Datum text = column(row, {column_key(text_column)});
    if (!text.is_given())
      throw invalid("text_column names ", text_column, ", but the row has ", column_names(row));
    return {{}, MarkedText(text_of(text, text_column), kScored)};
  }
  Example example;
  const Datum answer = column(row, kAnswers);
  const Datum text = column(row, {"text"});
  if (const Datum messages = column(row, kChats); messages.is_true()) {
    add_messages(messages, example.chat.messages);
    if (example.chat.messages.empty()) throw invalid("the list of messages is empty");
  } else if (answer.is_given() && !(answer == "" && text.is_true())) {
    example = read_pair(row, answer);
  } else if (text.is_given()) {
    return {{}, MarkedText(text_of(text, "text"), kScored)};
  } else {
    throw invalid("the row has ", column_names(row),
                  ", but needs messages; conversations; prompt and completion; ",
                  "instruction and output; or text, whose name text_column can change");
  }
  Conversation& chat = example.chat;
  if (const Datum system = column(row, {"system"});
      system.is_true() && chat.messages.front()["role"] != "system") {
    chat.messages.insert(chat.messages.begin(), message("system", text_of(system, "system")));
    ++chat.first_scored;
  }
  if (const Datum tools = column(row, {"tools"}); tools.is_true())
    chat.tools = tools.is_text() ? parse_json(tools.text()) : tools;
  return example;
}

}  // namespace nntrainer::language
