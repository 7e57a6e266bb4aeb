#include "data/arrays/array_file.h"
#include "fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace nntrainer;
  return test::accept_or_refuse([&] { test::read_all(*open_idx(test::file_of(data, size))); });
}
