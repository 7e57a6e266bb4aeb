#pragma once

#include <dataset.h>
#include <nntrainer-extensions.h>

namespace nntrainer::capi {

/// Throws unless they are arrays of numbers.
Batch input_arrays(const nntrainer_samples_s* samples);
std::unique_ptr<ml::train::Dataset> dataset_of(const nntrainer_samples_s* samples,
                                               bool labelled = true);
std::unique_ptr<ml::train::Dataset> dataset_or_null(const nntrainer_samples_s* samples);

std::vector<Message> messages_of(const nntrainer_message_s* messages, size_t count);

}  // namespace nntrainer::capi
