#pragma once

#include "model/model.h"

namespace nntrainer {

/// The outputs of the head: the last `fully_connected` or `centroid_knn` layer, which must be as
/// wide as the model's only output. Throws if there is no such layer.
int64_t head_width(const Model& model);

/// The model with a wider head. It shares every other tensor, and its old outputs have the same
/// logits. Each new logit starts as the mean of those, so it wins nothing until it is trained.
Model with_wider_head(Model& model, int64_t width);

}  // namespace nntrainer
