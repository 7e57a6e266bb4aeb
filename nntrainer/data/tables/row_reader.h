#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/samples/class_names.h"
#include "data/tables/number_reader.h"
#include "data/tables/plain_lines.h"
#include "data/tables/table_columns.h"

namespace nntrainer {

/// Turns rows into numbers: one for each input column, and then for each label. A word becomes its
/// place in a list, a missing cell NaN, and a text the place of its tokens. It serves all the
/// tables of a folder, of which the first decides what each column holds.
class RowReader {
 public:
  RowReader(const TableForm& first, const TableColumns& columns, const Properties& keys,
            const SampleRequest& request);

  /// Before the rows of each table. Both arguments must outlive its rows.
  void begin(const TableForm& form, const TableColumns& columns);
  /// False for a row that is to be left out.
  bool read(const Row& row, std::span<double> numbers);

  /// The same for a plain line, as a `LineTaker`. `group` gets its recording.
  size_t read_line(std::string_view text, std::span<double> numbers, std::string_view& group);

  ClassNumbers& classes() { return classes_; }
  /// The words of each input column in the order of their numbers, if it has any.
  const std::vector<std::optional<ClassNumbers>>& categories() const { return categories_; }
  /// Each text's count of tokens, and then those.
  Spool& tokens() { return tokens_; }
  int64_t most_tokens() const { return most_tokens_; }

 private:
  double read_input(size_t k, const std::string& cell);
  double read_text(const std::string& cell);
  double read_label(const std::string& cell);

  const Properties& keys_;
  std::string missing_;
  bool learns_;
  bool has_names_;
  std::vector<std::optional<ClassNumbers>> categories_;
  ClassNumbers classes_;
  TextInput::Tokenize tokenize_;
  Spool tokens_;
  int64_t most_tokens_ = 0;
  const TableForm* form_ = nullptr;
  const TableColumns* columns_ = nullptr;
  std::optional<NumberReader> numbers_;
  std::optional<PlainLines> lines_;
};

}  // namespace nntrainer
