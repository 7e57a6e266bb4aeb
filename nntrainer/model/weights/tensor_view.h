#pragma once

#include "formats/tensor_source.h"
#include "model/model.h"

namespace nntrainer {

/// The tensor `name`, which is `parameter` or one of its slots, with its axes in that order if
/// `axes` is not empty. One that is on file is read only when the result is, and stays there.
TensorSource tensor_view(Model& model, const std::string& name, const Parameter& parameter,
                         const Axes& axes = {});

}  // namespace nntrainer
