#include "data/preprocessing/readers.h"
#include "data/recordings/gaps.h"
#include "data/recordings/recordings.h"

namespace nntrainer {
namespace {

DatasetPtr arrange(DatasetPtr samples, const SampleLayout& model,
                   const Preprocessing& preprocessing) {
  if (preprocessing.missing != "error")
    samples = without_gaps(std::move(samples), model, preprocessing);
  return join_recordings(std::move(samples), model, preprocessing);
}

constexpr RecordingLibrary kCalls{arrange, measure_means, split_recordings};

}  // namespace
}  // namespace nntrainer

extern "C" const void* nntrainer_recordings() { return &nntrainer::kCalls; }
