#include "data/tables/table_columns.h"

#include <algorithm>
#include <map>
#include <set>

#include "data/samples/class_names.h"

namespace nntrainer {
namespace {

using Positions = std::vector<size_t>;

class Chooser {
 public:
  Chooser(const TableForm& form, const Properties& keys, const SampleRequest& request)
      : form_(form), keys_(keys), request_(request), wanted_(request.row_inputs()) {
    for (size_t k = form.first_column; k < form.width; ++k) free_.insert(k);
    for (size_t k = form.first_column; k < form.header.size(); ++k) {
      const auto [known, added] = by_name_.emplace(lower_case(form.header[k]), k);
      if (!added) known->second.reset();
    }
  }

  TableColumns choose() {
    take(listed("ignore_columns", true));
    TableColumns columns;
    if (wanted_ == 0) {
      columns.labels = keys_.has("label_column") ? listed("label_column", false) : rest();
      if (columns.labels.empty()) throw invalid("the table has no column for the labels");
      return columns;
    }
    const std::vector<std::string>& trained = request_.preprocessing.input_columns;
    if (std::ssize(trained) == wanted_) columns.inputs = take(remembered(trained));
    const size_t needed = columns.inputs.empty() ? std::max<int64_t>(wanted_, 0) : 0;
    if (request_.labelled || (wanted_ != kUnknown && free_.size() > needed))
      columns.labels = take(label_columns(needed));
    if (columns.inputs.empty()) {
      columns.inputs = rest();
      check_by_position(columns);
    }
    if (!request_.labelled) columns.labels.clear();
    return columns;
  }

 private:
  Positions rest() const { return {free_.begin(), free_.end()}; }

  Positions take(Positions columns) {
    for (const size_t column : columns) free_.erase(column);
    return columns;
  }

  std::optional<size_t> named(const std::string& name) const {
    const auto found = by_name_.find(lower_case(name));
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

  Positions label_columns(size_t inputs) const {
    if (keys_.has("label_column")) return listed("label_column", !request_.labelled);
    for (const auto& names : {request_.preprocessing.label_columns, {"label"}}) {
      if (Positions columns = remembered(names); !columns.empty()) return columns;
    }
    // Where no label is expected, a column too many might as well be an id at the front.
    if (request_.layout.labels.empty()) return {};
    if (free_.empty()) throw invalid("the table has no column for the labels");
    const std::vector<std::string>& trained = request_.preprocessing.label_columns;
    if (request_.labelled && !form_.header.empty() && !trained.empty()) {
      throw invalid("the model was trained with the label ", some_of(trained),
                    ", which this table lacks; use the same name, or set label_column");
    }
    const size_t spare = free_.size() - std::min(inputs, free_.size());
    const bool several =
        spare > 1 && (static_cast<int64_t>(spare) == element_count(request_.layout.labels) ||
                      spare == request_.layout.labels.size());
    return {std::prev(free_.end(), several ? static_cast<int64_t>(spare) : 1), free_.end()};
  }

  void check_by_position(const TableColumns& columns) const {
    if (columns.inputs.empty() || (wanted_ != kUnknown && std::ssize(columns.inputs) != wanted_)) {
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
      if (lower_case(trained[k]) == lower_case(form_.header[columns.inputs[k]])) continue;
      throw invalid("the model was trained on the columns ", some_of(trained), ", but ",
                    form_.column_name(columns.inputs[k]), " stands in place of ", trained[k],
                    "; use the same names");
    }
  }

  const TableForm& form_;
  const Properties& keys_;
  const SampleRequest& request_;
  int64_t wanted_;
  std::set<size_t> free_;
  std::map<std::string, std::optional<size_t>> by_name_;  // nothing for a repeated name
};

}  // namespace

TableColumns choose_columns(const TableForm& form, const Properties& keys,
                            const SampleRequest& request) {
  return Chooser(form, keys, request).choose();
}

}  // namespace nntrainer
