#pragma once

#include <optional>
#include <vector>

#include "data/preprocessing/sample_request.h"
#include "data/tables/table_form.h"

namespace nntrainer {

/// Positions from 0.
struct TableColumns {
  std::vector<size_t> inputs;
  std::vector<size_t> labels;
  std::optional<size_t> group;
  bool label_is_first = false;  // with no key or name to say so
  bool ends_in_note = false;
};

/// Decides which columns feed the model: by the keys, else by the names that it was trained with,
/// else by position and content. Labels that the request does not want are left out. `wanted` is
/// how many numbers a row should give, or `kUnknown`. If its file `has_class`, a table has labels
/// only where a key or a name says so.
TableColumns choose_columns(const TableForm& form, const Properties& keys,
                            const SampleRequest& request, int64_t wanted, bool has_class);

/// Whether most of the column's first cells that are not missing are words.
bool holds_words(const TableForm& form, size_t column);

/// Whether a column of words may become categories, which only training samples can list.
bool learns_categories(const Properties& keys, const SampleRequest& request);

}  // namespace nntrainer
