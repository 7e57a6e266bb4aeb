#pragma once

#include <optional>

#include "graph/program.h"

namespace nntrainer {

/// A program cut in two, such that the first half can take the batch a few samples at a time and
/// the results are those of the whole.
struct BatchSplit {
  /// How the parts' results come together.
  enum class Join {
    kConcatenate,  // they are the outputs of `first`, with the samples on axis 0
    kAverage,      // `first` adds them, times its last input, to states that start at 0
  };

  Join join;
  Program first;  // takes the whole program's inputs
  Program last;   // takes those, and then the joined values
  Values joined;
};

/// The name of the state that joined value `index` is summed in.
std::string sum_state_name(size_t index);

/// Whether the batch is a value's axis 0, and no other.
bool has_sample_rows(const Type& type);

/// Cuts behind the part of the forward pass that no training changes.
/// For inference that is nearly everything.
BatchSplit split_fixed_prefix(const Program& program);
/// The same if that part has weights.
std::optional<BatchSplit> split_frozen_prefix(const Program& program);

/// Cuts between the gradients and the updates, if every sample's gradient is its own.
std::optional<BatchSplit> split_gradients(const Program& program);

}  // namespace nntrainer
