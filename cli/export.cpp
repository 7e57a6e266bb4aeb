#include "command.h"
#include "model/session/session.h"

namespace nntrainer::cli {
namespace {

int quantized_bits(const Arguments& arguments) {
  if (!arguments.has("--quantize")) return 0;
  const std::string precision = lower_case(arguments.text("--quantize"));
  if (precision != "int8" && precision != "int4")
    throw invalid("--quantize ", precision, " is not known; use int8 or int4");
  return precision == "int8" ? 8 : 4;
}

int export_model(const Arguments& arguments) {
  Session session(describe(arguments));
  const std::string path = arguments.text("--output");
  const std::string extension = extension_of(path);
  if (extension != ".onnx" && extension != ".safetensors" && extension != ".bin")
    throw invalid("a model is exported as .onnx, .safetensors or .bin; use one of those").at(path);
  const int bits = quantized_bits(arguments);
  if (bits != 0 && (extension != ".onnx" || arguments.has("--only-trained")))
    throw invalid("--quantize writes a whole model as ONNX; end the name in .onnx").at(path);
  session.check_output(path);
  session.load_result(arguments.has("--initial"));
  if (arguments.has("--only-trained")) {
    session.save_delta(path);
  } else if (extension == ".onnx") {
    session.export_onnx(path, {bits});
  } else {
    session.save(path);
  }
  return kDone;
}

}  // namespace

Command export_command() {
  const Options own = {
      {.name = "--output",
       .value = "FILE",
       .help = "An .onnx, .safetensors or .bin file",
       .required = true},
      {"--quantize", "int8|int4", "Stores frozen matrices in an .onnx file as blocks of integers"},
      {"--only-trained", "", "Writes a delta: what trains, and a hash of the rest"},
      {"--initial", "", "Writes the weights that training starts from, seeded ones included"},
  };
  return {"export", "Writes a model as ONNX, or its weights in another format",
          own + weight_options(), export_model};
}

}  // namespace nntrainer::cli
