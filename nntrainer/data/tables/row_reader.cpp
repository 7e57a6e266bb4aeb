#include "data/tables/row_reader.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "data/tables/table_numbers.h"

namespace nntrainer {
namespace {

constexpr size_t kMostCategories = 1000;

/// Among numbers a word is a mistake, unless the model is known to have named classes.
bool holds_names(const TableForm& form, const TableColumns& columns, const SampleRequest& request) {
  if (columns.labels.size() != 1) return false;
  int64_t words = 0;
  int64_t numbers = 0;
  for (const Row& row : form.first_rows) {
    const std::string& cell = row.cell(columns.labels[0]);
    if (!is_missing(cell) && whole_number(cell) != kNotScored)
      ++(is_number(cell) ? numbers : words);
  }
  return words > (request.preprocessing.classes.empty() ? numbers : 0);
}

}  // namespace

RowReader::RowReader(const TableForm& first, const TableColumns& columns, const Properties& keys,
                     const SampleRequest& request)
    : keys_(keys),
      missing_(request.preprocessing.missing),
      learns_(learns_categories(keys, request)),
      has_names_(holds_names(first, columns, request)) {
  if (request.text && !columns.inputs.empty())
    tokenize_ = request.text->tokenizer(keys, request.memory_limit);
  const TableFacts known = request.preprocessing.table.value_or(TableFacts());
  for (size_t k = 0; k < columns.inputs.size(); ++k) {
    const bool is_known = k < known.categories.size() && !known.categories[k].empty();
    if (!is_known && !(learns_ && holds_words(first, columns.inputs[k]))) continue;
    categories_.resize(columns.inputs.size());
    categories_[k].emplace();
    if (!is_known) continue;
    for (const std::string& word : known.categories[k]) categories_[k]->number_of(word);
  }
}

void RowReader::begin(const TableForm& form, const TableColumns& columns) {
  form_ = &form;
  columns_ = &columns;
  std::vector<size_t> numeric = has_names_ ? std::vector<size_t>() : columns.labels;
  for (size_t k = 0; k < columns.inputs.size() && !tokenize_; ++k) {
    if (categories_.empty() || !categories_[k]) numeric.push_back(columns.inputs[k]);
  }
  numbers_.emplace(form, keys_, std::move(numeric));
  lines_.reset();
  if (tokenize_ || !categories_.empty() || columns.inputs.empty() || numbers_->has_commas()) return;
  std::vector<int64_t> places(form.width, PlainLines::kWord);
  int64_t next = 0;
  for (const size_t column : columns.inputs) {
    if (std::exchange(places[column], next++) != PlainLines::kWord) return;
  }
  for (const size_t column : columns.labels) {
    // One that serves twice, as for an autoencoder, has no one place.
    if (places[column] != PlainLines::kWord || column == columns.group) return;
    if (!has_names_) places[column] = next++;
  }
  if (!columns.group || places[*columns.group] == PlainLines::kWord)
    lines_.emplace(form.delimiter, std::move(places));
}

size_t RowReader::read_line(std::string_view text, std::span<double> numbers,
                            std::string_view& group) {
  const size_t length = lines_ ? lines_->read(text, numbers_->has_points(), numbers) : 0;
  if (length == 0) return 0;
  if (columns_->group) group = lines_->word(*columns_->group);
  if (!has_names_) return length;
  try {
    numbers[columns_->inputs.size()] = read_label(std::string(lines_->word(columns_->labels[0])));
  } catch (const Error&) {
    return 0;  // and is thrown again, with its place
  }
  return length;
}

bool RowReader::read(const Row& row, std::span<double> numbers) {
  size_t column = 0;
  try {
    size_t k = 0;
    for (; k < columns_->inputs.size(); ++k) {
      const std::string& cell = row.cell(column = columns_->inputs[k]);
      numbers[k] = tokenize_ ? read_text(cell) : read_input(k, cell);
      if (tokenize_ && std::isnan(numbers[k])) return false;
    }
    for (const size_t label : columns_->labels) numbers[k++] = read_label(row.cell(column = label));
  } catch (const Error& error) {
    throw error.at(cat(form_->place(row), ", ", form_->column_name(column)));
  }
  return true;
}

double RowReader::read_input(size_t k, const std::string& cell) {
  if (is_missing(cell)) {
    if (missing_ != "error") return NAN;
    throw invalid(cell.empty() ? "the cell is empty" : cat(cell, " is not a finite number"),
                  "; fill it in, or set missing = mean, previous or drop under [train_set]");
  }
  if (categories_.empty() || !categories_[k]) return numbers_->read(cell);
  const std::vector<std::string>& words = categories_[k]->names();
  const size_t known = words.size();
  const int64_t number = categories_[k]->number_of(cell);
  if (!learns_ && words.size() > known) {
    throw invalid("training has not seen the category ", cell, "; use one of ",
                  some_of({words.begin(), words.end() - 1}));
  }
  if (words.size() > kMostCategories) {
    throw invalid("there are more categories than the limit of ", kMostCategories,
                  "; name the column in ignore_columns");
  }
  return static_cast<double>(number);
}

double RowReader::read_text(const std::string& cell) {
  if (cell.empty() && missing_ == "drop" && !columns_->labels.empty()) return NAN;
  if (cell.empty() && !columns_->labels.empty())
    throw invalid("the text is empty; fill it in, or set missing = drop under [train_set]");
  const std::vector<int32_t> tokens = tokenize_(cell);
  if (tokens.empty() && !columns_->labels.empty()) return NAN;
  if (tokens.empty()) throw invalid("each text needs an answer, so none can be skipped");
  const int64_t offset = tokens_.size();
  const int64_t count = std::ssize(tokens);
  tokens_.append(&count, sizeof count);
  tokens_.append(tokens.data(), count * size_of(DType::kI32));
  most_tokens_ = std::max(most_tokens_, count);
  return static_cast<double>(offset);
}

double RowReader::read_label(const std::string& cell) {
  if (is_missing(cell)) {
    if (missing_ == "drop") return NAN;
    throw invalid(cell.empty() ? "the label is empty" : cat("the label is missing (", cell, ")"),
                  "; fill it in, or set missing = drop under [train_set]");
  }
  if (!has_names_ || whole_number(cell) == kNotScored) return numbers_->read(cell);
  return static_cast<double>(classes_.number_of(cell));
}

}  // namespace nntrainer
