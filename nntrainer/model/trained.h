#pragma once

#include "model/model.h"

namespace nntrainer {

/// What training changes: the trainable parameters and the statistics that a step updates, in the
/// order of `Network::parameters`. It may build the training graph, so keep the result.
std::vector<const Parameter*> trained_parameters(const Model& model);

/// Whether the model has a `head`, and training changes nothing else.
bool trains_head_alone(const Model& model);

/// The greatest that the model can do.
inline Task main_task(const Model& model) {
  if (model.optimizer() != nullptr && model.network().loss && !trained_parameters(model).empty())
    return Task::kTrain;
  return model.network().language ? Task::kEvaluate : Task::kPredict;
}

}  // namespace nntrainer
