#pragma once

#include <set>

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

/// The program with its weights packed ahead, where that pays at these extents and the inference
/// library is there. It gives the same bits while no parameter changes but those that are `lent`.
Program with_packed_weights(const Program& program, const Network& network,
                            const Bindings& bindings, const std::set<std::string>& lent,
                            Recipes& recipes);

}  // namespace nntrainer
