#include "app/texts.h"

#include <algorithm>

#include "app/listed.h"
#include "base/json.h"
#include "base/system/optional_library.h"
#include "data/preprocessing/readers.h"
#include "data/samples/class_names.h"
#include "data/samples/sections.h"
#include "model/language_model.h"

namespace nntrainer::app {
namespace {

std::string_view checked(std::string_view text, const std::string& name, int64_t index) {
  if (!is_utf8(text)) throw invalid("the text is not UTF-8").at(place_of(name, index));
  return text;
}

void require_one_each(const Column& column, const std::string& name) {
  if (column.width != 1)
    throw invalid(name, " has ", column.width, " texts for each sample; give one");
}

void add_text(Spool& spool, std::string_view text) { spool.append(text.data(), std::ssize(text)); }

/// A small one needs no scratch folder, and a large one no memory.
InputFile as_file(Spool& spool, std::string name) {
  if (spool.size() > Spool::kMemoryBytes) return spool.as_file(std::move(name));
  std::string bytes(spool.size(), '\0');
  spool.read(0, bytes.data(), spool.size());
  return InputFile::in_memory(bytes.data(), spool.size(), std::move(name));
}

std::string quoted(std::string_view cell) {
  std::string text = "\"";
  for (const char byte : cell) text.append(byte == '"' ? 2 : 1, byte);
  return text + '"';
}

}  // namespace

DatasetPtr open_class_names(const Column& column, const std::string& name) {
  require_one_each(column, name);
  ClassNumbers classes;
  std::vector<int32_t> numbers;
  for (const std::string& text : column.strings) {
    const int64_t index = std::ssize(numbers);
    const std::string label(trim(checked(text, name, index)));
    try {
      if (label.empty()) throw invalid("the class name is empty");
      numbers.push_back(static_cast<int32_t>(classes.number_of(label)));
    } catch (const Error& error) {
      throw error.at(place_of(name, index));
    }
  }
  const int64_t count = std::ssize(numbers);
  return std::make_shared<Listed>(
      Field{name, DType::kI32}, count,
      [numbers = std::move(numbers)](int64_t index, void* to) {
        *static_cast<int32_t*>(to) = numbers[index];
      },
      classes.names(), count * size_of(DType::kI32));
}

DatasetPtr open_cells(const Column& column, const std::string& name, const Properties& keys,
                      const SampleRequest& request) {
  const int64_t cells = std::ssize(column.strings);
  if (column.width < 1 || cells == 0 || cells % column.width != 0)
    throw invalid(name, " has ", cells, " texts, which do not make rows of ", column.width);
  Spool table;
  for (int64_t k = 0; k < cells; ++k) {
    const std::string_view cell = checked(column.strings[k], name, k / column.width);
    // A row of empty cells would be passed over.
    add_text(table, quoted(trim(cell).empty() ? "NaN" : cell));
    add_text(table, (k + 1) % column.width == 0 ? "\n" : ",");
  }
  const Section form{keys.section().name,
                     {{"header", "false"}, {"delimiter", "comma"}, {"decimal", "point"}}};
  DatasetPtr rows = optional_library<TableReader>().open_file(as_file(table, name),
                                                              data_section({}, form), request);
  if (rows->size() == cells / column.width) return rows;
  throw invalid(name, " holds texts, but the model takes numbers, or words of a few categories");
}

DatasetPtr open_encoder_texts(const Column& column, const std::string& name, const Properties& keys,
                              const SampleRequest& request, Stretches& kept) {
  require_one_each(column, name);
  const TextInput::Tokenize tokenize = request.text->tokenizer(keys, request.memory_limit);
  const auto tokens = std::make_shared<Spool>();
  std::vector<int64_t> starts = {0};
  int64_t longest = 0;
  for (const std::string& text : column.strings) {
    const int64_t index = std::ssize(starts) - 1;
    try {
      const std::vector<int32_t> ids = tokenize(text);
      if (!ids.empty()) kept.add(index, index + 1);
      tokens->append(ids.data(), std::ssize(ids) * size_of(DType::kI32));
      longest = std::max(longest, static_cast<int64_t>(ids.size()));
    } catch (const Error& error) {
      throw error.at(place_of(name, index));
    }
    starts.push_back(tokens->size());
  }
  if (longest == 0) throw invalid(name, " holds no text that fits the model");
  const int64_t count = std::ssize(column.strings);
  const auto fill = [=, starts = std::move(starts), pad = request.layout.inputs[0].pad_token](
                        int64_t index, void* to) {
    std::fill_n(static_cast<int32_t*>(to), longest, pad);
    tokens->read(starts[index], to, starts[index + 1] - starts[index]);
  };
  return std::make_shared<Listed>(Field{name, DType::kI32, {longest}}, count, fill,
                                  std::vector<std::string>(), count * size_of(DType::kI64));
}

InputFile as_json_lines(const Column& column) {
  const std::string name = kSamplesInMemory;
  require_one_each(column, name);
  Spool lines;
  int64_t index = 0;
  for (const std::string& text : column.strings)
    add_text(lines, cat(JsonObject().add("text", checked(text, name, index++)), "\n"));
  for (const std::vector<Message>& chat : column.conversations) {
    std::vector<JsonObject> messages;
    messages.reserve(chat.size());
    for (const auto& [role, content] : chat)
      messages.push_back(
          JsonObject().add("role", role).add("content", checked(content, name, index)));
    add_text(lines, cat(JsonObject().add("messages", messages), "\n"));
    ++index;
  }
  return as_file(lines, name);
}

}  // namespace nntrainer::app
