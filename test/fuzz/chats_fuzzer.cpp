#include "data/samples/sections.h"
#include "fuzz.h"
#include "language/samples/samples.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace nntrainer;
  static const language::ModelFiles kModel = language::open_model("test/data/language");
  static const language::ChatFormat kFormat(kModel);
  // The length picks the kind of file, which keeps the seeds ordinary ones.
  const char* const kNames[] = {"a.jsonl", "a.csv", "a.txt"};
  const InputFile file = InputFile::in_memory(data, static_cast<int64_t>(size), kNames[size % 3]);
  const Properties keys({"train_set", {{"max_length", "40"}, {"too_long", "cut"}}}, dataset_keys());
  return test::accept_or_refuse([&] {
    test::read_all(*language::token_dataset("chats", [&](const SampleSink& sink) {
      language::read_samples(file, 0, keys, kFormat, kModel.config, sink);
    }));
  });
}
