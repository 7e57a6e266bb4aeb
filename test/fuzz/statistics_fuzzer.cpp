#include "classes/class_statistics.h"
#include "fuzz.h"
#include "graph/leaf.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace nntrainer;
  return test::accept_or_refuse([&] {
    Graph graph;
    ClassStatistics::from_json({reinterpret_cast<const char*>(data), size})
        .rejected(input(graph, "features", {DType::kF32, {3, 1}}), 0.1);
  });
}
