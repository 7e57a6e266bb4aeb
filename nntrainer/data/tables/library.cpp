#include "data/preprocessing/readers.h"
#include "data/tables/table.h"
#include "data/tables/table_rows.h"

extern "C" const void* nntrainer_tables() {
  static constexpr nntrainer::TableReader kCalls{nntrainer::open_tables, nntrainer::open_table,
                                                 nntrainer::read_text_rows};
  return &kCalls;
}
