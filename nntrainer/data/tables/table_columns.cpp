#include "data/tables/table_columns.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "data/samples/class_names.h"
#include "data/tables/table_numbers.h"

namespace nntrainer {
namespace {

using Positions = std::vector<size_t>;

/// What a column's first cells show.
struct Look {
  size_t filled = 0;
  size_t words = 0;
  size_t phrases = 0;  // words with a space
  std::set<std::string_view> values;

  Look(const TableForm& form, size_t column) {
    for (const Row& row : form.first_rows) {
      const std::string& cell = row.cell(column);
      if (is_missing(cell)) continue;
      ++filled;
      words += is_word(cell) ? 1 : 0;
      phrases += is_word(cell) && cell.find(' ') != std::string::npos ? 1 : 0;
      values.insert(cell);
    }
  }
};

class Chooser {
 public:
  Chooser(const TableForm& form, const Properties& keys, const SampleRequest& request,
          int64_t wanted, bool has_class)
      : form_(form), keys_(keys), request_(request), wanted_(wanted), has_class_(has_class) {
    for (size_t k = form.first_column; k < form.width; ++k) free_.insert(k);
    for (size_t k = form.first_column; k < form.header.size(); ++k) {
      const auto [known, added] = by_name_.emplace(column_key(form.header[k]), k);
      if (!added) known->second.reset();
    }
    const std::optional<TableFacts>& known = request.preprocessing.table;
    if (wanted_ != 0 && known && !known->categories.empty())
      wanted_ = std::ssize(known->categories);
  }

  TableColumns choose() {
    take(listed("ignore_columns", true));
    const Positions group = take(listed("group_column", true));
    if (group.size() > 1) throw keys_.error("group_column", "names several columns; name one");
    if (!group.empty()) columns_.group = group.front();
    if (wanted_ == 0) {
      columns_.labels = keys_.has("label_column") ? listed("label_column", false) : rest();
      if (columns_.labels.empty()) throw invalid("the table has no column for the labels");
      return columns_;
    }
    const std::vector<std::string>& trained = request_.preprocessing.input_columns;
    if (std::ssize(trained) == wanted_) columns_.inputs = take(remembered(trained));
    if (request_.text && columns_.inputs.empty()) columns_.inputs = take({text_column()});
    const size_t needed = columns_.inputs.empty() ? std::max<int64_t>(wanted_, 0) : 0;
    if (request_.labelled || wanted_ == kUnknown || free_.size() > needed)
      columns_.labels = take(label_columns(needed));
    if (!columns_.labels.empty()) pass_over_note(columns_.labels.back(), needed);
    if (columns_.inputs.empty()) {
      columns_.inputs = rest();
      check_by_position();
    }
    if (!request_.labelled) columns_.labels.clear();
    return columns_;
  }

 private:
  Positions rest() const { return {free_.begin(), free_.end()}; }

  Positions take(Positions columns) {
    for (const size_t column : columns) free_.erase(column);
    return columns;
  }

  std::optional<size_t> named(const std::string& name) const {
    const auto found = by_name_.find(column_key(name));
    return found == by_name_.end() ? std::nullopt : found->second;
  }

  /// Files other than the training file may lack a column that is not used.
  Positions listed(std::string_view key, bool may_lack) const {
    Positions columns;
    if (!keys_.has(key)) return columns;
    for (const std::string& item : split(keys_.text(key), ',')) {
      const int64_t number = whole_number(item).value_or(0);
      if (const std::optional<size_t> column = named(item)) {
        columns.push_back(*column);
      } else if (number >= 1 && number <= static_cast<int64_t>(form_.width)) {
        columns.push_back(number - 1);
      } else if (!may_lack || (keys_.section().is("train_set") && request_.labelled)) {
        throw invalid(key, " names ", item, ", which is not one column of this table; use ",
                      form_.header.empty() ? "" : cat("one of ", some_of(form_.header), ", or "),
                      "a number from 1 to ", form_.width);
      }
    }
    return columns;
  }

  /// Empty unless the header has them all.
  Positions remembered(const std::vector<std::string>& names) const {
    Positions columns;
    for (const std::string& name : names) {
      const std::optional<size_t> column = named(name);
      if (!column) return {};
      columns.push_back(*column);
    }
    return columns;
  }

  size_t text_column() const {
    const Positions given = listed("text_column", free_.size() == 1);
    if (given.size() > 1) throw keys_.error("text_column", "names several columns; name one");
    if (!given.empty()) return given.front();
    if (const std::optional<size_t> column = named("text")) return *column;
    if (free_.size() == 1) return *free_.begin();
    // Class names come again, and ids have no spaces.
    const Positions labels = named_labels();
    Positions texts;
    Positions others;
    for (const size_t column : free_) {
      const Look look(form_, column);
      if (2 * look.words <= look.filled || std::ranges::count(labels, column) > 0) continue;
      if (2 * look.values.size() > look.filled)
        (2 * look.phrases > look.filled ? texts : others).push_back(column);
    }
    if (texts.empty()) texts = others;
    if (texts.size() == 1) return texts.front();
    throw invalid(texts.empty() ? "no column" : "more than one column",
                  " looks like the text; name it with text_column",
                  form_.header.empty() ? "" : cat(", as one of ", some_of(form_.header)));
  }

  Positions named_labels() const {
    if (keys_.has("label_column")) return listed("label_column", !request_.labelled);
    for (const auto& names : {request_.preprocessing.label_columns, {"label"}}) {
      if (Positions columns = remembered(names); !columns.empty()) return columns;
    }
    return {};
  }

  const Field& label() const { return request_.layout.labels.front(); }

  /// Names that fit the model, or its class numbers.
  bool holds_classes(size_t column) const {
    const Look look(form_, column);
    const std::vector<std::string>& classes = request_.preprocessing.classes;
    const auto room = static_cast<int64_t>(class_room(label()));
    if (look.words > 0) return 2 * look.words > look.filled && std::ssize(look.values) <= room;
    return look.filled > 0 && std::ranges::all_of(look.values, [&](std::string_view cell) {
             const std::optional<double> number = Readings(cell).with_point;
             return !number || std::ranges::count(classes, cell) > 0 || *number == kNotScored ||
                    (*number == std::floor(*number) && *number >= 0 &&
                     *number < static_cast<double>(room));
           });
  }

  /// Words that are no input and no label. If it `is_spare`, the model has no room for it.
  bool holds_notes(size_t column, bool is_spare) const {
    static const std::set<std::string> kNames = {"note",     "notes",  "comment",
                                                 "comments", "remark", "remarks"};
    const Look look(form_, column);
    if (column < form_.header.size() && kNames.contains(lower_case(form_.header[column])))
      return is_spare || look.words == look.filled;
    const bool is_sparse = 2 * look.filled <= form_.first_rows.size();
    return look.words == look.filled &&
           (is_spare ? is_sparse || look.values.size() > class_room(label())
                     : look.phrases > 0 && (is_sparse || 2 * look.values.size() > look.filled));
  }

  void pass_over_note(size_t label_column, size_t needed) {
    const size_t last = form_.width - 1;
    if (request_.layout.labels.empty() || !free_.contains(last) || last < label_column) return;
    const bool is_spare = wanted_ != kUnknown && free_.size() == needed + 1;
    columns_.ends_in_note = holds_notes(last, is_spare) || (is_spare && holds_words(form_, last));
    if (columns_.ends_in_note) free_.erase(last);
  }

  /// In the whole table, as a corner of every picture may be.
  bool is_constant(size_t column) const {
    bool constant = Look(form_, column).values.size() == 1;
    if (!constant) return false;
    form_.for_each_sample(true, [&](const Row& row) {
      constant &= row.cell(column) == form_.first_rows.front().cell(column);
    });
    return constant;
  }

  bool label_is_first(size_t needed) const {
    const size_t first = *free_.begin();
    const size_t last = *free_.rbegin();
    if (first == last || holds_words(form_, last)) return false;
    // As categories, words would be too many inputs.
    if (holds_words(form_, first) && free_.size() == needed + 1 &&
        learns_categories(keys_, request_))
      return true;
    if (!is_probability(label().target) || !holds_classes(first)) return false;
    // A few wrong labels, or other numbers for the classes, must stay an error.
    if (!holds_classes(last)) return Look(form_, last).values.size() > 2 * class_room(label());
    const std::optional<TableFacts>& known = request_.preprocessing.table;
    return known ? known->label_is_first : is_constant(last) && !is_constant(first);
  }

  /// How many of the last columns are labels.
  size_t label_count(size_t needed) const {
    const int64_t numbers = element_count(request_.layout.labels);
    const size_t spare = free_.size() - std::min(needed, free_.size());
    const bool has_categories =
        learns_categories(keys_, request_) &&
        std::ranges::any_of(free_, [&](size_t column) { return holds_words(form_, column); });
    if (wanted_ != kUnknown && !has_categories && !request_.text) {
      return spare > 1 && (std::cmp_equal(spare, numbers) || spare == request_.layout.labels.size())
                 ? spare
                 : 1;
    }
    // The count of the inputs tells nothing.
    if (numbers < 2 || std::cmp_greater(numbers + (request_.text ? 0 : 1), free_.size())) return 1;
    const Positions last(std::prev(free_.end(), numbers), free_.end());
    const auto fits = [&](const Row& row) {
      double total = 0;
      for (const size_t column : last) {
        const double number = Readings(row.cell(column)).with_point.value_or(NAN);
        const bool is_chance = number >= 0 && number <= 1;
        if (is_word(row.cell(column)) || (is_probability(label().target) && !is_chance))
          return false;
        total += number;
      }
      return label().target != Target::kDistribution || std::abs(total - 1) < 0.01;
    };
    return std::ranges::all_of(form_.first_rows, fits) ? last.size() : 1;
  }

  /// No other column is an input, so its place says little.
  size_t class_of_text() const {
    for (const char* name : {"class", "category", "intent", "target"}) {
      if (const std::optional<size_t> column = named(name); column && free_.contains(*column))
        return *column;
    }
    Positions found = rest();
    std::erase_if(found, [&](size_t column) { return !holds_classes(column); });
    if (found.size() <= 1) return found.empty() ? *free_.rbegin() : found.front();
    throw invalid(form_.column_name(found[0]), " and ", form_.column_name(found[1]),
                  " could both be the label; name it with label_column");
  }

  Positions label_columns(size_t needed) {
    if (Positions columns = named_labels(); !columns.empty() || keys_.has("label_column"))
      return columns;
    // Where no label is expected, a column too many might as well be an id at the front.
    if (request_.layout.labels.empty() || has_class_ || (request_.text && !request_.labelled))
      return {};
    if (free_.empty()) throw invalid("the table has no column for the labels");
    const std::vector<std::string>& trained = request_.preprocessing.label_columns;
    if (request_.labelled && !form_.header.empty() && !trained.empty()) {
      throw invalid("the model was trained with the label ", some_of(trained),
                    ", which this table lacks; use the same name, or set label_column");
    }
    if (free_.size() > 2 && *free_.rbegin() + 1 == form_.width &&
        holds_notes(*free_.rbegin(), wanted_ != kUnknown && free_.size() == needed + 2) &&
        (!is_probability(label().target) || holds_classes(*std::next(free_.rbegin())) ||
         holds_classes(*free_.begin()))) {
      columns_.ends_in_note = true;
      free_.erase(form_.width - 1);
    }
    const size_t count = label_count(needed);
    if (count == 1 && request_.text && is_probability(label().target)) return {class_of_text()};
    columns_.label_is_first = count == 1 && label_is_first(needed);
    if (columns_.label_is_first) return {*free_.begin()};
    return {std::prev(free_.end(), static_cast<int64_t>(count)), free_.end()};
  }

  void check_by_position() const {
    const TableColumns& columns = columns_;
    // Categories are counted once they have been read.
    const bool may_widen =
        learns_categories(keys_, request_) && std::ssize(columns.inputs) < wanted_ &&
        std::ranges::any_of(columns.inputs, [&](size_t k) { return holds_words(form_, k); });
    if (columns.inputs.empty() ||
        (wanted_ != kUnknown && !may_widen && std::ssize(columns.inputs) != wanted_)) {
      throw invalid(
          "the table has ", columns.inputs.size(), " input columns",
          columns.labels.empty() ? ""
                                 : cat(" beside its label, ", form_.column_name(columns.labels[0])),
          ", but the model takes ", wanted_,
          "; correct input_shape, or set ignore_columns, label_column, delimiter or window");
    }
    const std::vector<std::string>& trained = request_.preprocessing.input_columns;
    if (form_.header.empty() || trained.size() != columns.inputs.size()) return;
    for (size_t k = 0; k < trained.size(); ++k) {
      if (column_key(trained[k]) == column_key(form_.header[columns.inputs[k]])) continue;
      throw invalid("the model was trained on the columns ", some_of(trained), ", but ",
                    form_.column_name(columns.inputs[k]), " stands in place of ", trained[k],
                    "; use the same names");
    }
  }

  const TableForm& form_;
  const Properties& keys_;
  const SampleRequest& request_;
  int64_t wanted_;
  bool has_class_;
  TableColumns columns_;
  std::set<size_t> free_;
  std::map<std::string, std::optional<size_t>> by_name_;  // nothing for a repeated name
};

}  // namespace

TableColumns choose_columns(const TableForm& form, const Properties& keys,
                            const SampleRequest& request, int64_t wanted, bool has_class) {
  return Chooser(form, keys, request, wanted, has_class).choose();
}

bool holds_words(const TableForm& form, size_t column) {
  int64_t balance = 0;
  for (const Row& row : form.first_rows)
    balance += is_missing(row.cell(column)) ? 0 : is_word(row.cell(column)) ? 1 : -1;
  return balance > 0;
}

bool learns_categories(const Properties& keys, const SampleRequest& request) {
  return !request.preprocessing.table && !request.text && keys.section().is("train_set");
}

}  // namespace nntrainer
