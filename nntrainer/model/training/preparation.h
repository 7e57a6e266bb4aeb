#pragma once

#include "data/samples/split.h"
#include "model/weights/meaning.h"

// How samples from any source become exactly what a model takes.

namespace nntrainer {

/// What samples are opened for. Prediction needs no labels.
enum class Use { kTrain, kEvaluate, kPredict };

SampleLayout layout_for(const Model& model, Use use);

/// That of the weights, with what the model file adds. For training, throws if the two conflict.
Preprocessing preprocessing_for(const Model& model, const Meaning& meaning, Use use);

/// For a use that learns nothing from the samples.
DatasetPtr prepare_as_trained(const Model& model, const Meaning& meaning, Dataset& samples,
                              Use use);

/// Whether a run validates. Throws if it is told to in two ways. `valid` may be null.
bool validates(const Model& model, const Dataset* valid);

/// Learns what the training samples have to teach the preprocessing, and records it in `meaning`.
/// `by_class` is false only to resume a run of release 1.0.0, whose split ignored the classes.
Split prepare_for_training(const Model& model, Meaning& meaning, Dataset& train, Dataset* valid,
                           bool by_class);

/// The fewest samples that a last batch may have, so that it spoils no batch statistics.
int64_t least_last_batch(const Model& model, int64_t batch_size);

/// What reading those samples has to reserve of a budget. `valid` may be null.
int64_t reading_bytes(const Dataset& prepared_samples, const Dataset* valid = nullptr);

/// Files are decoded at their first read. This makes that happen before the model allocates, so a
/// damaged one is found before any work, and its decoder has the memory that was spare.
void decode_ahead(Model& model, Dataset& prepared_samples);

/// Tells the model the extents that those samples decide.
void expect_extents(Model& model, const Dataset& prepared_samples);
/// Plans a pass, so that a budget is refused before anything is allocated or changed.
void plan_batches(Model& model, Task task, const Dataset& prepared_samples, int64_t batch_size);

}  // namespace nntrainer
