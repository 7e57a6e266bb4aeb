#include <filesystem>

#include "arena_plot.h"
#include "base/json.h"
#include "base/system/file.h"
#include "base/system/optional_library.h"
#include "command.h"
#include "compat/current_form.h"
#include "layers/types/backbone.h"
#include "model/model.h"
#include "model/trained.h"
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

void print_memory(const MemoryUse& use, const StagedPlan& plan, int64_t smallest_budget) {
  print_table({{"memory", "planned"},
               {"weights", byte_size(use.weights)},
               {"packed", byte_size(use.derived)},
               {"optimizer", byte_size(use.optimizer)},
               {"activations", byte_size(use.activations)},
               {"scratch", byte_size(use.scratch)},
               {"samples", byte_size(use.samples)},
               {"plans", byte_size(use.plans)},
               {"runtime", byte_size(use.runtime)},
               {"total", byte_size(use.total())}});
  if (plan.parts) {
    print(plan.parts->join == BatchSplit::Join::kAverage ? "Gradients are made "
                                                         : "What does not train runs ",
          plan.parts->part, " of ", plan.parts->batch, " samples at a time.");
  }
  print("The smallest possible budget is ", budget_text(smallest_budget), " (",
        byte_size(smallest_budget), ").");
}

/// So that users can choose a cut before what is not supported.
void print_nodes(const Description& description) {
  for (const Section& layer : current_form(description).layers()) {
    const Entry* type = layer.find("type");
    const Entry* path = layer.find("model_path");
    if (type == nullptr || path == nullptr || !is_imported(type->value)) continue;
    Rows rows = optional_library<Importer>().list_nodes(
        std::filesystem::path(description.directory) / path->value, type->value);
    rows.insert(rows.begin(), {"node", "type", "not supported"});
    print_table(rows, 3);
  }
}

Session open_session(const Arguments& arguments) {
  const Description description = describe(arguments);
  try {
    return Session(description);
  } catch (const Error& error) {
    if (error.code() == Code::kNotSupported && !arguments.has("--json")) print_nodes(description);
    throw;
  }
}

int check(const Arguments& arguments) {
  Session session = open_session(arguments);
  Model& model = session.model();
  if (arguments.has("--plot")) session.check_output(arguments.text("--plot"));
  const Task task = main_task(model);
  const MemoryUse use = model.memory(task, model.batch_size());
  const int64_t smallest_budget = model.smallest_budget(task, model.batch_size());
  const StagedPlan& plan = model.plan(task, model.batch_size());
  if (arguments.has("--plot")) replace_file(arguments.text("--plot"), arena_svg(plan));

  int64_t parameters = 0;
  int64_t trainable = 0;
  for (const Parameter& parameter : model.network().parameters) {
    parameters += parameter.shape.count();
    trainable += parameter.trainable ? parameter.shape.count() : 0;
  }
  if (arguments.has("--json")) {
    print(JsonObject()
              .add("parameters", parameters)
              .add("trainable_parameters", trainable)
              .add("planned_bytes", use.total())
              .add("weight_bytes", use.weights)
              .add("packed_bytes", use.derived)
              .add("optimizer_bytes", use.optimizer)
              .add("activation_bytes", use.activations)
              .add("scratch_bytes", use.scratch)
              .add("sample_bytes", use.samples)
              .add("plan_bytes", use.plans)
              .add("runtime_bytes", use.runtime)
              .add("smallest_budget_bytes", smallest_budget));
    return kDone;
  }
  print_layers(model.network());
  print("\n", parameters, " parameters, of which ", trainable, " train.");
  print("\nTo ",
        task == Task::kTrain      ? "train"
        : task == Task::kEvaluate ? "score"
                                  : "predict",
        " at batch size ", model.batch_size(), ":");
  print_memory(use, plan, smallest_budget);
  return kDone;
}

}  // namespace

Command check_command() {
  return {"check",
          "Validates a model without data; shows its layers and its memory",
          {{"--plot", "FILE", "Draws the arena over time as SVG"}},
          check};
}

}  // namespace nntrainer::cli
