#include "data/preprocessing/prepared.h"
#include "data/samples/sections.h"
#include "data/tables/table.h"
#include "fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace nntrainer;
  static const Keys kKeys = dataset_keys();
  // The length picks the keys and the model, which keeps the seeds ordinary tables.
  const auto bit = [&](int position) { return (size >> position & 1) != 0; };
  Section section{"test_set"};
  if (bit(0) && bit(1)) section.set("header", bit(2) ? "true" : "false");
  if (bit(3) && bit(4)) section.set(bit(2) ? "label_column" : "ignore_columns", "a, 2");
  SampleRequest request{{{{"x", DType::kF32, {2}}}, {{"y", DType::kF32, {2}}}}, {}, size % 3 != 0};
  if (size % 5 == 0) request.preprocessing.input_columns = {"b", "a"};
  if (size % 7 == 0 && request.labelled) request.layout.inputs.clear();
  if (size % 11 == 0) request.preprocessing.missing = bit(2) ? "previous" : "drop";
  if (size % 13 == 0 && !request.layout.inputs.empty()) {
    section.set("group_column", "1");
    request.layout.inputs = {{.name = "x", .shape = {1, kUnknown, 2}, .is_padded = true}};
  }
  if (bit(5)) section.name = "train_set";
  return test::accept_or_refuse([&] {
    const DatasetPtr rows = open_table(test::file_of(data, size), {section, kKeys}, request);
    test::read_all(request.layout.inputs.empty()
                       ? *rows
                       : *arranged(rows, request.layout, request.preprocessing));
  });
}
