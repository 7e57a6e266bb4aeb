#pragma once

namespace nntrainer {

enum class Task { kPredict, kEvaluate, kTrain };

}  // namespace nntrainer
