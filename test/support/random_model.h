#pragma once

#include "model/model.h"

namespace nntrainer::test {

/// A small, valid model of about `layers` random layers with branches, an mse loss on each output
/// and SGD. Without `batch_norm`, no layer mixes the samples of a batch.
Description random_model(uint64_t seed, int layers = 10, bool batch_norm = true);

/// Inputs in [-1, 1), and labels that are probabilities along the width.
Batch random_batch(const Network& network, int64_t samples, uint64_t seed);

}  // namespace nntrainer::test
