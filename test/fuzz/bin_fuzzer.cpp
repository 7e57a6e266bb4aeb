#include "formats/ini.h"
#include "fuzz.h"
#include "model/weights/bin_weights.h"

// Eleven weights: gates in another order, a disabled bias, and a frozen tensor that has moments.
constexpr const char* kModel = R"(
[model]
[optimizer]
[a]
type = conv1d
input_shape = 1
filters = 1
kernel_size = 1
disable_bias = true
[b]
type = gru
unit = 1
disable_bias = true
[c]
type = fully_connected
unit = 1
lora_rank = 1
disable_bias = true
)";

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace nntrainer;
  static Model model(parse_ini(kModel));
  return test::accept_or_refuse([&] { load_bin(model, test::file_of(data, size)); });
}
