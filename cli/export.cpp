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
  Session session(describe(arguments), Use::kEvaluate);
  const std::string path = arguments.text("--output");
  const ExportOptions options{arguments.has("--only-trained"), quantized_bits(arguments)};
  session.check_export(path, options);
  session.load_result(arguments.has("--initial"));
  session.export_to(path, options);
  return kDone;
}

}  // namespace

Command export_command() {
  const Options own = {
      {.name = "--output",
       .value = "FILE",
       .help =
           "An .onnx, .safetensors or .bin file; for a language model, a .gguf file or a FOLDER/",
       .required = true},
      {"--quantize", "int8|int4",
       "Stores frozen matrices in an .onnx or .gguf file as blocks of integers"},
      {"--only-trained", "", "Writes a delta, or a language model's adapter for llama.cpp or PEFT"},
      {"--initial", "", "Writes the weights that training starts from, seeded ones included"},
  };
  return {"export", "Writes a model as ONNX, GGUF or a folder, or its weights in another format",
          own + weight_options(), export_model};
}

}  // namespace nntrainer::cli
