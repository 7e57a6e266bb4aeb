#include "base/json.h"
#include "command.h"
#include "compiler/plan.h"
#include "model/model.h"
#include "optimizers/optimizer.h"
#include "output.h"

namespace nntrainer::cli {
namespace {

void print_layers(const Network& network) {
  std::map<std::string, int64_t> counts;
  for (const Parameter& parameter : network.parameters)
    counts[parameter.layer] += parameter.shape.count();
  Rows rows = {{"layer", "type", "reads", "output", "parameters"}};
  for (const LayerSummary& layer : network.layers) {
    std::vector<std::string> shapes;
    shapes.reserve(layer.outputs.size());
    for (const Type& output : layer.outputs) shapes.push_back(to_string(output.dims));
    rows.push_back({layer.name, layer.type, join(layer.sources, ", "), join(shapes, ", "),
                    cat(counts[layer.name])});
  }
  print_table(rows, 4);
}

int check(const Arguments& arguments) {
  Model model(describe(arguments));
  const bool trains = model.optimizer() != nullptr && model.network().loss;
  int64_t planned =
      model.plan(trains ? Task::kTrain : Task::kPredict, model.batch_size()).arena_bytes;
  int64_t parameters = 0;
  int64_t trainable = 0;
  for (const Parameter& parameter : model.network().parameters) {
    const int64_t count = parameter.shape.count();
    parameters += count;
    trainable += parameter.trainable ? count : 0;
    const size_t slots =
        trains && parameter.trainable ? model.optimizer()->slot_names(parameter).size() : 0;
    planned += count * size_of(parameter.dtype) * static_cast<int64_t>(1 + slots);
  }
  if (arguments.has("--json")) {
    print(JsonObject()
              .add("parameters", parameters)
              .add("trainable_parameters", trainable)
              .add("planned_bytes", planned));
    return kDone;
  }
  print_layers(model.network());
  print("\n", parameters, " parameters, of which ", trainable, " train");
  print(byte_size(planned), " planned to ", trains ? "train" : "predict", " at batch size ",
        model.batch_size());
  return kDone;
}

}  // namespace

Command check_command() {
  return {"check", "Validates a model without data; shows its layers and its memory", {}, check};
}

}  // namespace nntrainer::cli
