#include "data/samples/sections.h"
#include "data/tables/table.h"
#include "fuzz.h"
#include "language/encoder/texts.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace nntrainer;
  static const auto kText = [] {
    const auto encoder = std::make_shared<language::EncoderFiles>();
    encoder->folder = language::open_model("test/data/language");
    encoder->positions = 16;
    return language::text_input(encoder);
  }();
  const SampleRequest request{
      .layout = {{{"x", DType::kI32, {kUnknown}}}, {{"y", DType::kF32, {2}}}},
      .labelled = size % 2 == 0,
      .text = kText};
  const InputFile file = InputFile::in_memory(data, static_cast<int64_t>(size),
                                              std::array{"a.jsonl", "a.csv", "a.txt"}[size % 3]);
  return test::accept_or_refuse(
      [&] { test::read_all(*open_table(file, {{"train_set"}, dataset_keys()}, request)); });
}
