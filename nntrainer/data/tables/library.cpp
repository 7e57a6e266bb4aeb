#include "data/preprocessing/readers.h"
#include "data/tables/gaps.h"
#include "data/tables/recordings.h"
#include "data/tables/table.h"
#include "data/tables/table_rows.h"

namespace nntrainer {
namespace {

DatasetPtr arrange(DatasetPtr samples, const SampleLayout& model,
                   const Preprocessing& preprocessing) {
  if (preprocessing.missing != "error")
    samples = without_gaps(std::move(samples), model, preprocessing);
  return join_recordings(std::move(samples), model, preprocessing);
}

constexpr TableReader kCalls{open_tables, arrange, measure_means, split_recordings, read_text_rows};

}  // namespace
}  // namespace nntrainer

extern "C" const void* nntrainer_tables() { return &nntrainer::kCalls; }
