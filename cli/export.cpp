#include "output.h"
#include "session.h"

namespace nntrainer::cli {
namespace {

int export_model(const Arguments& arguments) {
  Model model(describe(arguments));
  Trainer trainer(model);
  const std::string path = arguments.text("--output");
  const WeightFormat format = weight_format(path);
  require_destination(model, path);
  if (const std::string weights = weights_path(model, true); !weights.empty()) {
    load_weights_from(trainer, weights, false);
  } else {
    note("without --weights, these are the model's initial weights");
  }
  trainer.save(path, {.format = format});
  return kDone;
}

}  // namespace

Command export_command() {
  const Options own = {{.name = "--output",
                        .value = "FILE",
                        .help = "A .safetensors or .bin file",
                        .required = true}};
  return {"export", "Writes a model's weights in another format", own + weight_options(),
          export_model};
}

}  // namespace nntrainer::cli
