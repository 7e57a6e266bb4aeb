#pragma once

namespace nntrainer {

/// A language model's step is `kTrain` on each part of its batch, and then `kUpdate`.
enum class Task { kPredict, kEvaluate, kTrain, kUpdate };

}  // namespace nntrainer
