#include "fuzz.h"
#include "language/files/gguf_model.h"
#include "language/samples/chat_format.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace nntrainer;
  return test::accept_or_refuse([&] {
    const language::ModelFiles model = language::open_gguf_model(test::file_of(data, size));
    for (const auto& [name, weight] : model.weights) weight.as_float32().load();
    language::ChatFormat(model).encode_text(MarkedText("ab <s>"), true);
  });
}
