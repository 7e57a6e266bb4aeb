#include "fuzz.h"
#include "language/files/config.h"
#include "text/datum_json.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace nntrainer;
  return test::accept_or_refuse([&] {
    const language::Config config =
        language::read_config(parse_json({reinterpret_cast<const char*>(data), size}));
    config.full_rotary.frequencies(config.head_width);
    language::tensor_specs(config);
  });
}
