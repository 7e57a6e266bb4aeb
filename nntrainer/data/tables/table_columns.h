#pragma once

#include "data/tables/table.h"
#include "data/tables/table_form.h"

namespace nntrainer {

/// Positions from 0.
struct TableColumns {
  std::vector<size_t> inputs;
  std::vector<size_t> labels;
};

/// Decides which columns feed the model: by the keys, else by the names that it was trained with,
/// else by position. Labels that the request does not want are left out.
TableColumns choose_columns(const TableForm& form, const Properties& keys,
                            const SampleRequest& request);

}  // namespace nntrainer
