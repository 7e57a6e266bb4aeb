#include "model/programs.h"

#include "compiler/passes/passes.h"
#include "graph/differentiate.h"
#include "graph/leaf.h"
#include "ops/elementwise.h"

namespace nntrainer {
namespace {

void append_values(Values& values, const std::vector<Port>& ports) {
  for (const Port& port : ports) values.push_back(port.value);
}

Values inputs_and_labels(const Network& network) {
  if (!network.loss)
    throw invalid(
        "the model has no loss; set loss = mse or cross under [model], or end it in a loss layer");
  Values values;
  append_values(values, network.inputs);
  append_values(values, network.labels);
  return values;
}

Value with_penalty(const Network& network, Value loss) {
  return network.penalty ? loss + network.penalty : loss;
}

/// An entry for each parameter, absent for those that do not train.
Values parameter_gradients(const Network& network, Value loss, Value seed) {
  Values trained;
  for (const Parameter& parameter : network.parameters) {
    if (parameter.trainable) trained.push_back(parameter.value);
  }
  const Values found = differentiate(loss, seed, trained, add);
  Values gradients;
  size_t next = 0;
  for (const Parameter& parameter : network.parameters)
    gradients.push_back(parameter.trainable ? found[next++] : Value());
  return gradients;
}

Value optimizer_scalars(const Network& network) {
  return input(*network.graph, "the optimizer's scalars", {DType::kF32, {Optimizer::kScalarCount}});
}

Value gradient_sum(const Parameter& parameter) {
  return state(parameter.value.graph(), gradient_name(parameter), parameter.value.type());
}

}  // namespace

Program prediction_program(const Network& network, const Derive& derive) {
  Program program;
  append_values(program.inputs, network.inputs);
  append_values(program.outputs, network.outputs);
  program.outputs = fuse_forward(derive(network, program.outputs));
  return program;
}

Program evaluation_program(const Network& network, const Derive& derive) {
  Program program{inputs_and_labels(network), {}};
  append_values(program.outputs, network.outputs);
  program.outputs.push_back(with_penalty(network, network.loss));
  program.outputs = fuse_forward(derive(network, program.outputs));
  return program;
}

Program training_program(const Network& network, const Optimizer& optimizer, const Derive& derive) {
  Program program{inputs_and_labels(network), {}};
  const Value scalars = optimizer_scalars(network);
  program.inputs.insert(program.inputs.end(), {network.random_key, scalars});

  Values roots = {network.loss};
  for (const Update& update : network.updates) roots.push_back(update.value);
  roots = fuse_forward(derive(network, roots));
  const Value loss = roots.front();
  program.guard = require_finite_loss(with_penalty(network, loss));
  program.outputs = {program.guard};

  const Values gradients = parameter_gradients(network, loss, scalar_like(loss, 1));
  program.batch_means = {loss};
  for (const Value gradient : gradients) {
    if (gradient) program.batch_means.push_back(gradient);
  }
  program.updates = optimizer.updates(network.parameters, gradients, scalars);
  for (size_t k = 0; k < network.updates.size(); ++k)
    program.updates.push_back({network.updates[k].state, roots[k + 1]});
  if (program.updates.empty()) {
    throw invalid("nothing in the model trains; give a layer that has weights trainable = true");
  }
  return program;
}

std::string gradient_name(const Parameter& parameter) { return cat(parameter.name, ":gradient"); }

Program accumulating_program(const Network& network, const Derive& derive) {
  Graph& graph = *network.graph;
  Program program{inputs_and_labels(network), {}};
  program.inputs.push_back(input(graph, "the part's share", {DType::kF32, {}}));
  const Value loss = fuse_forward(derive(network, {network.loss})).front();
  program.guard = require_finite_loss(loss);
  program.outputs = {program.guard};
  const Values gradients = parameter_gradients(network, loss, program.inputs.back());
  for (size_t k = 0; k < gradients.size(); ++k) {
    if (!gradients[k]) continue;
    graph.set_origin({network.parameters[k].layer, Phase::kUpdate});
    const Value total = gradient_sum(network.parameters[k]);
    program.updates.push_back({total, total + gradients[k]});
  }
  graph.set_origin({});
  if (program.updates.empty()) throw invalid("nothing in the model trains; remove lora = none");
  return program;
}

Program update_program(const Network& network, const Optimizer& optimizer) {
  Values gradients;
  for (const Parameter& parameter : network.parameters)
    gradients.push_back(parameter.trainable ? gradient_sum(parameter) : Value());
  const Value scalars = optimizer_scalars(network);
  return {{scalars}, {}, optimizer.updates(network.parameters, gradients, scalars)};
}

}  // namespace nntrainer
