#include "data/preprocessing/readers.h"
#include "data/tables/table.h"

extern "C" const void* nntrainer_tables() {
  static constexpr nntrainer::TableReader kCalls{nntrainer::open_table};
  return &kCalls;
}
