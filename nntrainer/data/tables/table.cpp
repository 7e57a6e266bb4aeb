#include "data/tables/table.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <map>
#include <utility>

#include "data/preprocessing/folder_walk.h"
#include "data/preprocessing/reader_memory.h"
#include "data/samples/row_window.h"
#include "data/samples/views.h"
#include "data/tables/row_reader.h"

namespace nntrainer {
namespace {

// As measured: its cells in the first rows and its place in the header's maps; and the copies of
// its name in the samples, the preprocessing and the metadata of a file.
constexpr int64_t kBytesToReadAColumn = 320;
constexpr int64_t kBytesToNameAColumn = 640;
constexpr int64_t kBytesPerRecording = 256;  // with its name, and in the views of it

/// Deals the columns out to several fields if they fill them exactly, or give each a class number.
std::vector<Field> fields_of(const std::string& name, size_t columns,
                             const std::vector<Field>& wanted) {
  const auto count = static_cast<int64_t>(columns);
  if (count == 0) return {};
  if (count != element_count(wanted) && columns != wanted.size())
    return {Field::of_doubles(name, {count})};
  std::vector<Field> fields;
  fields.reserve(wanted.size());
  for (const Field& field : wanted)
    fields.push_back(Field::of_doubles(name, {columns == wanted.size() ? 1 : field.shape.count()}));
  return fields;
}

/// How many numbers a row gives. The model may take several rows, or all in one.
int64_t row_inputs(const TableForm& form, const SampleRequest& request, bool has_recordings) {
  if (request.layout.inputs.empty()) return 0;
  if (request.text) return 1;
  const Shape& shape = request.layout.inputs.front().shape;
  const int64_t count = request.row_inputs();
  const bool takes_steps = request.layout.inputs.size() == 1 && shape.rank() == 3 && shape[0] == 1;
  return has_recordings && takes_steps && request.preprocessing.window == 0 &&
                 std::cmp_less(form.width, count)
             ? shape[2]
             : count;
}

/// "Hall" and "hall." are one word typed in two ways more often than two categories.
void require_distinct(const std::vector<std::string>& words, const std::string& column) {
  std::map<std::string, std::string> plain;
  for (const std::string& word : words) {
    const size_t length = word.find_last_not_of('.') + 1;
    const auto [other, is_new] = plain.emplace(lower_case(word.substr(0, length)), word);
    if (!is_new && length > 1)
      throw invalid(column, " has both ", other->second, " and ", word,
                    "; spell them alike or apart");
  }
}

/// Parsed once, into records of where a row stands and then what `RowReader` makes of it.
class Table final : public Dataset {
 public:
  /// `name` is that of a folder, or empty for one table.
  Table(const Properties& keys, SampleRequest request, std::string name)
      : keys_(keys), request_(std::move(request)), folder_(std::move(name)) {
    require_memory(std::max<int64_t>(request_.row_inputs(), 0) * kBytesToReadAColumn,
                   request_.memory_limit, "reading so many columns");
    size_ = 0;
  }

  void add(const InputFile& file, const std::string& class_name) {
    const TableForm form(file, keys_, request_);
    if (!reader_)
      wanted_ = row_inputs(form, request_, !folder_.empty() || keys_.has("group_column"));
    const TableColumns columns =
        choose_columns(form, keys_, request_, wanted_, !class_name.empty());
    if (!reader_) take_first(form, columns);
    const bool by_file = request_.labelled && columns.labels.empty();
    if (columns.inputs.size() != inputs_ ||
        inputs_ + columns.labels.size() + (by_file ? 1 : 0) != numbers_.size()) {
      throw invalid("its columns differ from those of ", files_.front(), "; use the same");
    }
    if (by_file) numbers_.back() = static_cast<double>(reader_->classes().number_of(class_name));
    files_.push_back(form.name);
    groups_.clear();
    reader_->begin(form, columns);
    const int64_t before = size_;
    const auto take_row = [&](const Row& row) {
      if (!reader_->read(row, numbers_)) return;
      if (columns.group && row.cell(*columns.group).empty()) {
        throw invalid("the cell is empty; name the row's recording")
            .at(cat(form.place(row), ", ", form.column_name(*columns.group)));
      }
      keep(row.number, columns.group ? row.cell(*columns.group) : "");
    };
    const auto take_line = [&](int64_t number, std::string_view text) {
      std::string_view group;
      const size_t length = reader_->read_line(text, numbers_, group);
      if (length > 0) keep(number, std::string(group));
      return length;
    };
    form.for_each_sample(columns.ends_in_note, take_row, take_line);
    if (size_ == before) throw invalid("the table has a header, but no rows of numbers");
  }

  /// Gives the samples, with the rows of each recording together.
  static DatasetPtr finish(const std::shared_ptr<Table>& table) {
    table->lay_out();
    table->check_classes();
    const std::vector<Field>& inputs = table->request_.layout.inputs;
    const bool takes_steps = inputs.size() == 1 && inputs[0].is_padded && !table->request_.text;
    if (!takes_steps && (table->request_.text || (table->folder_.empty() && !table->is_grouped_)))
      return table;
    std::ranges::stable_sort(table->runs_, {}, &Run::recording);
    Stretches rows;
    std::vector<int64_t> starts;
    for (const Run& run : std::exchange(table->runs_, {})) {
      if (std::ssize(starts) == run.recording) starts.push_back(rows.size());
      rows.add(run.first, run.end);
    }
    return rows.of(table, std::move(starts));
  }

  bool read(int64_t index, SampleBuffers sample) override {
    window_.read(
        index * record_bytes() + sizeof(Origin), numbers_.data(),
        std::ssize(numbers_) * sizeof(double), records_.size(),
        [&](int64_t offset, void* to, int64_t bytes) { records_.read(offset, to, bytes); });
    const double* next = numbers_.data();
    size_t k = 0;
    if (request_.text && inputs_ > 0) read_tokens(static_cast<int64_t>(*next++), sample[k++]);
    if (!positions_.empty()) next = one_hot();
    for (; k < field_bytes_.size(); next += field_bytes_[k++] / sizeof(double))
      std::memcpy(sample[k], next, field_bytes_[k]);
    return index + 1 < size_;
  }

  std::string place(int64_t index, size_t field) const override {
    const Origin origin = origin_of(index);
    return cat(files_[recordings_[origin.recording].file], row_word_, origin.row,
               field < layout_.inputs.size() ? "" : label_place_);
  }

  std::string sample_file(int64_t index) const override {
    const Recording& recording = recordings_[origin_of(index).recording];
    if (folder_.empty()) return recording.group;
    return cat(files_[recording.file], recording.group.empty() ? "" : " ", recording.group);
  }

 private:
  struct Origin {
    int64_t row, recording;
  };
  struct Recording {
    size_t file;
    std::string group;
  };
  /// Consecutive rows of one recording.
  struct Run {
    int64_t recording, first, end = 0;
  };

  int64_t record_bytes() const { return sizeof(Origin) + numbers_.size() * sizeof(double); }

  Origin origin_of(int64_t index) const {
    Origin origin{};
    records_.read(index * record_bytes(), &origin, sizeof origin);
    return origin;
  }

  int64_t recording_of(const std::string& group) {
    const auto [found, is_new] = groups_.try_emplace(group, recordings_.size());
    if (is_new) recordings_.push_back({files_.size() - 1, group});
    return found->second;
  }

  /// The row that `numbers_` holds.
  void keep(int64_t row, const std::string& group) {
    const Origin origin{row, recording_of(group)};
    records_.append(&origin, sizeof origin);
    records_.append(numbers_.data(), std::ssize(numbers_) * sizeof(double));
    if (runs_.empty() || runs_.back().recording != origin.recording)
      runs_.push_back({origin.recording, size_});
    runs_.back().end = ++size_;
  }

  void take_first(const TableForm& form, const TableColumns& columns) {
    reader_.emplace(form, columns, keys_, request_);
    inputs_ = columns.inputs.size();
    numbers_.resize(inputs_ + std::max<size_t>(columns.labels.size(), request_.labelled ? 1 : 0));
    is_grouped_ = columns.group.has_value();
    table_facts_.label_is_first = columns.label_is_first;
    if (form.has_objects) row_word_ = " line ";
    if (columns.labels.size() == 1) label_place_ = cat(", ", form.column_name(columns.labels[0]));
    for (size_t k = 0; k < reader_->categories().size(); ++k)
      category_names_.push_back(reader_->categories()[k] ? form.column_name(columns.inputs[k])
                                                         : "");
    if (form.header.empty()) return;
    for (const size_t column : columns.inputs) input_columns_.push_back(form.header[column]);
    for (const size_t column : columns.labels) label_columns_.push_back(form.header[column]);
    if (!folder_.empty() && request_.preprocessing.input_columns.empty())
      request_.preprocessing.input_columns = input_columns_;  // which later tables must have
  }

  /// Gives the count of input numbers.
  size_t list_categories() {
    constexpr size_t kFewCategories = 20;
    size_t count = inputs_;
    std::vector<std::string> counts;
    for (size_t k = 0; k < reader_->categories().size(); ++k) {
      std::vector<std::string>& words = table_facts_.categories.emplace_back();
      std::vector<size_t>& positions = positions_.emplace_back();
      if (!reader_->categories()[k]) continue;
      const std::vector<std::string>& found = reader_->categories()[k]->names();
      if (learns_categories(keys_, request_) && found.size() > kFewCategories &&
          2 * std::ssize(found) > size_) {
        throw invalid(category_names_[k], " has ", found.size(), " different words in ", size_,
                      " rows, so it is no category; name it in ignore_columns or label_column");
      }
      require_distinct(found, category_names_[k]);
      words = found;
      if (learns_categories(keys_, request_)) sort_class_names(words);
      for (const std::string& word : found)
        positions.push_back(std::ranges::find(words, word) - words.begin());
      count += words.size() - 1;
      counts.push_back(cat(words.size(), " for ", category_names_[k]));
    }
    if (counts.empty() || wanted_ == kUnknown || std::cmp_equal(count, wanted_)) return count;
    throw invalid("the table gives ", count, " inputs, with the categories: ", some_of(counts),
                  "; but the model takes ", wanted_,
                  "; correct or remove input_shape, or set ignore_columns or label_column");
  }

  void lay_out() {
    const std::string& name = folder_.empty() ? files_.front() : folder_;
    const size_t inputs = list_categories();
    layout_ = {fields_of(name, inputs, request_.layout.inputs),
               fields_of(name, numbers_.size() - inputs_, request_.layout.labels)};
    if (request_.text && inputs > 0)
      layout_.inputs = {{name, DType::kI32, {reader_->most_tokens()}}};
    for (const Field& field : layout_.fields()) field_bytes_.push_back(field.bytes());
    if (!positions_.empty()) widened_.resize(inputs + numbers_.size() - inputs_);
    class_names_ = reader_->classes().names();
    tokens_ = std::move(reader_->tokens());
    reader_.reset();
    groups_.clear();
    held_bytes_ = record_bytes() + std::ssize(input_columns_) * kBytesToNameAColumn +
                  std::ssize(runs_) * kBytesPerRecording;
  }

  /// Too many names mostly mean a misspelt one, so the message points at the rarest.
  void check_classes() {
    if (!request_.preprocessing.classes.empty() || request_.layout.labels.empty() ||
        class_names_.empty() || class_names_.size() <= class_room(request_.layout.labels.front())) {
      return;
    }
    std::vector<std::pair<int64_t, int64_t>> uses(class_names_.size());  // count, and first sample
    for (int64_t index = size_; index-- > 0;) {
      double number = 0;
      records_.read((index + 1) * record_bytes() - sizeof number, &number, sizeof number);
      if (!(number >= 0)) continue;
      auto& [count, first] = uses[static_cast<size_t>(number)];
      ++count;
      first = index;
    }
    const auto rarest = std::ranges::min_element(uses);
    throw invalid("with ", class_names_[rarest - uses.begin()], " ",
                  too_many_classes(class_names_, request_.layout.labels.front()))
        .at(place(rarest->second, layout_.inputs.size()));
  }

  void read_tokens(int64_t offset, void* to) const {
    int64_t count = 0;
    tokens_.read(offset, &count, sizeof count);
    const std::span tokens(static_cast<int32_t*>(to), layout_.inputs[0].shape[0]);
    tokens_.read(offset + int64_t{sizeof count}, to, count * size_of(DType::kI32));
    std::ranges::fill(tokens.subspan(count), request_.layout.inputs[0].pad_token);
  }

  const double* one_hot() {
    double* next = widened_.data();
    for (size_t k = 0; k < numbers_.size(); ++k) {
      const double number = numbers_[k];
      if (k >= inputs_ || positions_[k].empty()) {
        *next++ = number;
        continue;
      }
      std::fill_n(next, positions_[k].size(), std::isnan(number) ? number : 0);
      if (!std::isnan(number)) next[positions_[k][static_cast<size_t>(number)]] = 1;
      next += positions_[k].size();
    }
    return widened_.data();
  }

  // While it is parsed.
  Properties keys_;
  SampleRequest request_;
  int64_t wanted_ = kUnknown;
  std::optional<RowReader> reader_;
  std::vector<std::string> category_names_;
  std::map<std::string, int64_t> groups_;  // of one file
  std::vector<Run> runs_;
  bool is_grouped_ = false;

  std::string folder_;
  std::vector<std::string> files_;
  std::vector<Recording> recordings_;
  const char* row_word_ = " row ";
  std::string label_place_;
  size_t inputs_ = 0;                           // columns
  std::vector<std::vector<size_t>> positions_;  // by input column, of each category's number
  std::vector<int64_t> field_bytes_;
  Spool records_;
  RowWindow window_{is_budgeted(request_.memory_limit)};
  Spool tokens_;
  std::vector<double> numbers_;
  std::vector<double> widened_;
};

/// Notes lie beside tables more often than not.
bool is_about_the_data(const std::string& path) {
  const std::string name = lower_case(std::filesystem::path(path).filename().string());
  return name.starts_with("readme") || name.starts_with("licen");
}

}  // namespace

std::shared_ptr<Dataset> open_table(const InputFile& file, const Properties& keys,
                                    const SampleRequest& request) {
  const auto table = std::make_shared<Table>(keys, request, "");
  table->add(file, "");
  return Table::finish(table);
}

std::shared_ptr<Dataset> open_tables(const std::string& path, const Properties& keys,
                                     const SampleRequest& request) {
  if (!is_folder(path)) return open_table(InputFile(path), keys, request);
  const auto table = std::make_shared<Table>(keys, request, path);
  const std::vector<Field>& labels = request.layout.labels;
  // A single output of any value is a regression.
  const bool has_classes = !labels.empty() && (labels[0].target != Target::kValues ||
                                               decision_width(labels[0].shape) > 1);
  list_files(path, request.memory_limit, [&](const std::string& file, const std::string& folder) {
    if (kind_of(file) != FileKind::kTable || is_about_the_data(file)) return;
    refuse_unread(file);
    const std::string name = std::filesystem::path(file).filename();
    try {
      table->add(InputFile(file), !has_classes     ? ""
                                  : folder.empty() ? name.substr(0, name.find('.'))
                                                   : folder);
    } catch (const Error& error) {
      throw error.at(file);
    }
  });
  if (table->size() == 0) throw invalid("the folder holds no tables");
  return Table::finish(table);
}

}  // namespace nntrainer
