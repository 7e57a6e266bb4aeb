#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <span>

#include "data/samples/batches.h"
#include "model/model.h"
#include "model/training/scores.h"

namespace nntrainer {

// Passes over prepared samples that change no weight. Each gives nothing if it was cancelled.

/// Gets the outputs for the samples from `first` on. The tensors hold during the call only.
using OutputSink = std::function<void(int64_t first, std::span<const Tensor> outputs)>;

/// For a pass in any order. Where the model allows, a batch then costs what its real lengths do.
Batches unordered_batches(const Model& model, Dataset& samples, int64_t batch_size);

std::optional<Scores> score(Model& model, Dataset& samples, int64_t batch_size,
                            const std::atomic<bool>& cancelled);

/// Gives the number of samples. The sink gets them in their order.
std::optional<int64_t> answer(Model& model, Dataset& samples, int64_t batch_size,
                              const OutputSink& sink, const std::atomic<bool>& cancelled);

/// They are read ahead unless the model has a budget.
Batches batches_for(const Model& model, BatchReader reader);

}  // namespace nntrainer
