#pragma once

#include "base/keys/properties.h"
#include "graph/program.h"
#include "layers/network.h"

namespace nntrainer {

// These move work on a network's frozen parameters out of its steps. `recipes` gets the derived
// states that the result reads. A state has the same name in every network of a model.

/// Before fusion and gradients: products in 8 bits, where the key `precision` calls for them, and
/// the parts that are cut from tensors in files.
Values with_derived_states(std::span<const Value> roots, const Network& network,
                           const Properties& settings, Recipes& recipes);

/// The program with the frozen matrices that come from a file packed ahead, where that pays at
/// these extents. It gives the same bits.
Program with_packed_weights(const Program& program, const Network& network,
                            const Bindings& bindings, Recipes& recipes);

}  // namespace nntrainer
