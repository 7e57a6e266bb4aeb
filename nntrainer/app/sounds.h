#pragma once

#include "data/preprocessing/sample_request.h"
#include "data/samples/views.h"
#include "model/samples.h"

namespace nntrainer::app {

/// As audio files would be read: one channel at the model's rate, cut or filled up with silence.
DatasetPtr open_sounds(const Column& column, const std::string& name, const SampleRequest& request);

}  // namespace nntrainer::app
