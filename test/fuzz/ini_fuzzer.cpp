#include "formats/ini.h"
#include "fuzz.h"
#include "model/model.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace nntrainer;
  return test::accept_or_refuse([&] {
    Description description = parse_ini({reinterpret_cast<const char*>(data), size});
    test::accept_or_refuse([&] { format_ini(description); });
    // No input may make the fuzzer open a file.
    for (Section& section : description.sections) {
      section.erase("backbone");
      section.erase("model_path");
    }
    const Model model(std::move(description));
  });
}
