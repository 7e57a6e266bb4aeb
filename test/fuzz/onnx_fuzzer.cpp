#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "model/model.h"
#include "model/random_batch.h"
#include "model/training/trainer.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace nntrainer;
  constexpr int64_t kLargestRun = 1 << 20;
  const Descriptor file(memfd_create("model", 0));
  ensure(write(file.get(), data, size) == static_cast<ssize_t>(size), "the input can be stored");
  Description description;
  description.section("model").set("threads", "1");
  description.section("net").set("type", "backbone_onnx");
  description.section("net").set("model_path", cat("/proc/self/fd/", file.get()));
  description.section("net").set("typical_extent", "4");
  return test::accept_or_refuse([&] {
    Model model(description);
    if (model.memory(Task::kPredict, 2).total() < kLargestRun)
      model.predict(RandomBatches(sample_layout(model.network()), 2, 4).next());
  });
}
