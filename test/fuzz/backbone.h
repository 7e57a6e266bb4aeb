#pragma once

#include "fuzz.h"
#include "model/model.h"
#include "model/random_batch.h"
#include "model/training/trainer.h"

namespace nntrainer::test {

/// Imports the bytes as the file `name`, and runs the model if it is small.
inline int run_as_backbone(const uint8_t* data, size_t size, const std::string& name) {
  constexpr int64_t kLargestRun = 1 << 20;
  attach_file(InputFile::in_memory(data, static_cast<int64_t>(size), name));
  Description description;
  description.section("model").set("threads", "1");
  description.section("net").set("backbone", name);
  description.section("net").set("typical_extent", "4");
  return accept_or_refuse([&] {
    Model model(description);
    if (model.memory(Task::kPredict, 2).total() < kLargestRun)
      model.predict(RandomBatches(sample_layout(model.network()), 2, 4).next());
  });
}

}  // namespace nntrainer::test
