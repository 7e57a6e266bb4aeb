#pragma once

#include <set>

#include "formats/safetensors.h"
#include "model/model.h"

namespace nntrainer {

// A delta is a safetensors file with some of a model's tensors and a hash of all the others.

/// Of the names, types and elements of all other parameters.
std::string hash_without(Model& model, const std::set<std::string>& left_out);

bool is_delta(const SafetensorsFile& file);

void check_delta_path(const std::string& path);
/// Holds what training changes and the parameters named in `changed`.
void save_delta(Model& model, const std::string& path, std::set<std::string> changed,
                Metadata metadata);

/// Makes `metadata` that of a delta which holds those parameters. `path` is for messages.
void tie_to_base(Model& model, const std::vector<TensorSource>& held, Metadata& metadata,
                 const std::string& path);
/// The metadata of a delta that does not know its base, as others' adapters do not.
Metadata for_any_base();

/// Throws unless the parameters that `delta` lacks are as they were when it was saved.
void require_base(Model& model, const SafetensorsFile& delta);

}  // namespace nntrainer
