#pragma once

#include "data/preprocessing/sample_request.h"
#include "data/samples/views.h"
#include "model/samples.h"

namespace nntrainer::app {

/// Whether the model takes rows of quantities, as a table's recordings give them.
bool takes_recordings(const SampleRequest& request);

/// The rows of all sequences, as recordings. A label has a sample for each sequence or, where it is
/// null, is the sequence of that position in `samples`.
DatasetPtr open_recordings(const Samples& samples, const std::vector<DatasetPtr>& labels,
                           const SampleRequest& request);

/// Whole sequences, filled up to the longest with what the model passes over in `wanted`.
DatasetPtr open_padded(const Column& column, const std::string& name, const Field& wanted,
                       bool is_label, bool model_knows_padding);

}  // namespace nntrainer::app
