#pragma once

#include <array>

#include "graph/graph.h"

namespace nntrainer {

/// What a graph does with the values of one of its inputs.
struct InputUse {
  std::string name;
  Value value;

  bool indexes = false;      // a table, as token ids and token types do
  bool is_compared = false;  // as lengths are, or ids with the id of padding
  bool is_quantity = false;  // it is computed with like any other number
  bool is_score = false;     // it is added to attention scores as it is, or in another unknown way
  // By the input's value, 0 or 1: whether only that value lets a position through.
  std::array<bool, 2> attends{};  // the other hides it from a softmax
  std::array<bool, 2> keeps{};    // the other makes it zero
};

/// An excerpt as our graph.
struct Imported {
  Values outputs;
  Value named_mask;  // absent unless the excerpt names one
  std::vector<InputUse> inputs;
};

}  // namespace nntrainer
