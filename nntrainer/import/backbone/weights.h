#pragma once

#include "import/source/excerpt.h"
#include "layers/layer.h"

namespace nntrainer {

/// The excerpt's tensor of that name. Floats become a parameter, which trains if the excerpt says
/// so and whose storage is `transpose(tensor, layout)`; the rest become constants.
Value stored_value(Scope& scope, const Excerpt& excerpt, const std::string& name,
                   std::optional<Role> role = {}, const Axes& layout = {});

/// The same for codes, but as a parameter that never trains, which a budget can leave in its file.
Value frozen_integers(Scope& scope, const Excerpt& excerpt, const std::string& name,
                      const Axes& layout);
/// The tensor's numbers of 4 or 8 bits `as_signed`, in a vector of bytes that never trains.
Value stored_codes(Scope& scope, const Excerpt& excerpt, const std::string& name);
/// A bias of integers times `scales`, of which there is one, or one for each. It can train.
Value scaled_bias(Scope& scope, const Excerpt& excerpt, const std::string& name,
                  std::vector<float> scales);

}  // namespace nntrainer
