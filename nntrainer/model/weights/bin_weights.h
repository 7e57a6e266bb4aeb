#pragma once

#include <optional>

#include "base/system/file.h"
#include "model/model.h"

namespace nntrainer {

/// Throws if no .bin file can serve the model. Ask before training starts if one is to be written.
void check_bin_supported(const Model& model);
/// Whether such a file has room for all the state that the model's optimizer keeps.
bool bin_holds_optimizer(const Model& model);

/// Loads the weights. If the file also holds all the state that the model's optimizer keeps, loads
/// that and the step count too and returns the completed epochs. A refused file changes nothing.
std::optional<int64_t> load_bin(Model& model, const InputFile& file);

/// Replaces the file atomically. With `epoch`, Adam's moments and the counters follow the weights.
void save_bin(Model& model, const std::string& path, std::optional<int64_t> epoch = {});

}  // namespace nntrainer
