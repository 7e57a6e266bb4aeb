#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "data/preprocessing/reader_memory.h"
#include "data/samples/class_names.h"
#include "data/tables/table_columns.h"
#include "data/tables/table_numbers.h"

namespace nntrainer {
namespace {

// As measured: its cells in the first rows and its place in the header's maps; and the copies of
// its name in the samples, the preprocessing and the metadata of a file.
constexpr int64_t kBytesToReadAColumn = 320;
constexpr int64_t kBytesToNameAColumn = 640;

enum class Mark { kPoint, kComma, kUnclear };

/// Turns a table's cells into numbers.
class NumberReader {
 public:
  NumberReader(const TableForm& form, const Properties& keys, std::span<const size_t> columns)
      : form_(form), columns_(columns), given_(keys.has("decimal")) {
    if (given_) mark_ = keys.word("decimal") == "point" ? Mark::kPoint : Mark::kComma;
  }

  double read(const std::string& cell) {
    if (cell.empty()) throw invalid("the cell is empty; fill it in or remove the row");
    const double number = value_of(cell);
    if (!std::isfinite(static_cast<float>(number)))
      throw invalid(cell, " is not a finite float32; correct it or remove the row");
    return number;
  }

 private:
  double value_of(const std::string& cell) {
    const auto [point, comma] = Readings(cell);
    if (!point && !comma) {
      const std::string word = lower_case(cell);
      if (word == "true" || word == "false") return word == "true" ? 1 : 0;
      throw invalid('"', cell.substr(0, 60),
                    "\" is not a number; correct it, or name the column in ",
                    "ignore_columns or label_column");
    }
    if (!given_ && (!point || !comma)) return point ? *point : *comma;
    if (point && comma && (*point == *comma || std::isnan(*point))) return *point;
    if (!mark_) mark_ = survey();
    if (mark_ == Mark::kUnclear)
      throw invalid(cell, " may be ", *point, " or ", *comma, "; set decimal = point or comma");
    const std::optional<double>& number = mark_ == Mark::kPoint ? point : comma;
    if (!number) throw invalid(cell, " does not have the decimal mark that the key decimal names");
    return *number;
  }

  /// For cells such as 1,234: the mark of the file's other numbers, or else that of its kind.
  Mark survey() const {
    bool point = false;
    bool comma = false;
    bool holds_comma = false;
    form_.for_each_sample([&](const Row& row) {
      for (const size_t column : columns_) {
        const Readings readings(row.cells[column]);
        point |= readings.with_point && !readings.with_comma;
        comma |= readings.with_comma && !readings.with_point;
        holds_comma |= row.cells[column].find(',') != std::string::npos;
      }
    });
    if (point != comma) return point ? Mark::kPoint : Mark::kComma;
    if (point || holds_comma != (form_.delimiter == ';')) return Mark::kUnclear;
    return holds_comma ? Mark::kComma : Mark::kPoint;
  }

  const TableForm& form_;
  std::span<const size_t> columns_;
  bool given_;
  std::optional<Mark> mark_;
};

/// Among numbers a word is a mistake, unless the model is known to have named classes.
bool holds_names(const TableForm& form, const TableColumns& columns, const SampleRequest& request) {
  if (columns.labels.size() != 1) return false;
  const size_t column = columns.labels[0];
  const size_t words = std::ranges::count_if(form.first_rows, [&](const Row& row) {
    return column < row.width && !is_number(row.cells[column]);
  });
  return request.preprocessing.classes.empty() ? 2 * words > form.first_rows.size() : words > 0;
}

void require_label(const std::string& cell) {
  static const std::set<std::string> kMissing = {"?",   "NA",  "N/A",  "n/a", "#N/A",
                                                 "NaN", "nan", "NULL", "null"};
  if (kMissing.contains(cell))
    throw invalid("the label is missing (", cell, "); fill it in or remove the row");
}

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

/// Parsed once, into records of a row number and then the fields.
class Table final : public Dataset {
 public:
  Table(const InputFile& file, const Properties& keys, const SampleRequest& request)
      : name_(file.name()) {
    require_memory(std::max<int64_t>(request.row_inputs(), 0) * kBytesToReadAColumn,
                   request.memory_limit, "reading so many columns");
    const TableForm form(file, keys);
    const TableColumns columns = choose_columns(form, keys, request);
    layout_ = {fields_of(name_, columns.inputs.size(), request.layout.inputs),
               fields_of(name_, columns.labels.size(), request.layout.labels)};
    for (const Field& field : layout_.fields()) field_bytes_.push_back(field.bytes());
    if (!form.header.empty()) {
      for (const size_t column : columns.inputs) input_columns_.push_back(form.header[column]);
      for (const size_t column : columns.labels) label_columns_.push_back(form.header[column]);
    }
    if (columns.labels.size() == 1) label_place_ = cat(", ", form.column_name(columns.labels[0]));
    parse(form, keys, columns, request);
  }

  bool read(int64_t index, SampleBuffers sample) override {
    records_.read(index * record_bytes() + sizeof(int64_t), numbers_.data(),
                  std::ssize(numbers_) * sizeof(double));
    const double* next = numbers_.data();
    for (size_t k = 0; k < field_bytes_.size(); next += field_bytes_[k++] / sizeof(double))
      std::memcpy(sample[k], next, field_bytes_[k]);
    return index + 1 < size_;
  }

  std::string place(int64_t index, size_t field) const override {
    int64_t number = 0;
    records_.read(index * record_bytes(), &number, sizeof number);
    return cat(name_, " row ", number, field < layout_.inputs.size() ? "" : label_place_);
  }

 private:
  int64_t record_bytes() const { return sizeof(int64_t) + numbers_.size() * sizeof(double); }

  void parse(const TableForm& form, const Properties& keys, const TableColumns& columns,
             const SampleRequest& request) {
    std::vector<size_t> used = columns.inputs;
    used.insert(used.end(), columns.labels.begin(), columns.labels.end());
    const size_t numeric = used.size() - (holds_names(form, columns, request) ? 1 : 0);
    NumberReader number_reader(form, keys, std::span(used).first(numeric));
    ClassNumbers classes;
    std::vector<std::pair<int64_t, int64_t>> uses;  // of each class: how many, and the first sample
    numbers_.resize(used.size());
    size_ = 0;
    form.for_each_sample([&](const Row& row) {
      size_t k = 0;
      try {
        for (; k < numeric; ++k) numbers_[k] = number_reader.read(row.cells[used[k]]);
        if (k < used.size()) {
          require_label(row.cells[used[k]]);
          const int64_t number = classes.number_of(row.cells[used[k]]);
          uses.resize(classes.names().size(), {0, size_});
          ++uses[number].first;
          numbers_[k] = static_cast<double>(number);
        }
      } catch (const Error& error) {
        throw error.at(cat(form.place(row), ", ", form.column_name(used[k])));
      }
      records_.append(&row.number, sizeof row.number);
      records_.append(numbers_.data(), std::ssize(numbers_) * sizeof(double));
      ++size_;
    });
    if (size_ == 0) throw invalid("the table has a header, but no rows of numbers");
    class_names_ = classes.names();
    held_bytes_ = record_bytes() + std::ssize(input_columns_) * kBytesToNameAColumn;

    if (!request.preprocessing.classes.empty() || request.layout.labels.empty()) return;
    const Field& label = request.layout.labels.front();
    if (uses.empty() || uses.size() <= class_room(label)) return;
    // Too many names mostly mean a misspelt one, so the message points at the rarest.
    const auto rarest = std::ranges::min_element(uses);
    throw invalid("with ", class_names_[rarest - uses.begin()], " ",
                  too_many_classes(class_names_, label))
        .at(place(rarest->second, layout_.inputs.size()));
  }

  std::string name_;
  std::string label_place_;
  std::vector<int64_t> field_bytes_;
  Spool records_;
  std::vector<double> numbers_;
};

}  // namespace

std::shared_ptr<Dataset> open_table(const InputFile& file, const Properties& keys,
                                    const SampleRequest& request) {
  return std::make_shared<Table>(file, keys, request);
}

}  // namespace nntrainer
