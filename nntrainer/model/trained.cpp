#include "model/trained.h"

#include <algorithm>
#include <set>

namespace nntrainer {
namespace {

std::set<std::string> updated_statistics(const Model& model) {
  if (std::ranges::count(model.network().parameters, Role::kStatistic, &Parameter::role) == 0)
    return {};
  const Network training = model.build(Mode::kTraining);
  std::set<std::string> names;
  for (const Parameter& parameter : training.parameters) {
    if (std::ranges::count(training.updates, parameter.value, &Update::state) > 0)
      names.insert(parameter.name);
  }
  return names;
}

}  // namespace

std::vector<const Parameter*> trained_parameters(const Model& model) {
  const std::set<std::string> updated = updated_statistics(model);
  std::vector<const Parameter*> trained;
  for (const Parameter& parameter : model.network().parameters) {
    if (parameter.trainable || updated.contains(parameter.name)) trained.push_back(&parameter);
  }
  return trained;
}

bool trains_head_alone(const Model& model) {
  const std::string& head = model.network().head;
  return !head.empty() && std::ranges::all_of(trained_parameters(model),
                                              [&](const Parameter* p) { return p->layer == head; });
}

}  // namespace nntrainer
