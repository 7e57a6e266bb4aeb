#pragma once

#include <map>
#include <string>

#include "base/keys/description.h"

namespace nntrainer {

/// By layer, the keys that decide what it computes from its weights, unless they have the default.
using LayerKeys = std::map<std::string, std::map<std::string, std::string>>;

LayerKeys layer_keys(const Description& description);

/// Throws if a layer that both have differs from `stored`. Weights that load in part are meant for
/// another model, so for them only the scale of adapters counts.
void require_same_keys(const LayerKeys& stored, const Description& description, bool partial);

/// In one spelling for equal numbers, flags and words.
std::string normal_spelling(std::string_view value);

}  // namespace nntrainer
