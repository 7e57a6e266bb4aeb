#include "base/system/optional_library.h"
#include "data/preprocessing/readers.h"
#include "fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace nntrainer;
  return test::accept_or_refuse([&] {
    optional_library<ArchiveReader>().unpack_npz(test::file_of(data, size), size % 2 == 0, true);
  });
}
