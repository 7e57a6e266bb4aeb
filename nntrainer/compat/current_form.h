#pragma once

#include "base/keys/description.h"

namespace nntrainer {

inline constexpr size_t kMaxBackboneDepth = 16;

/// The same model with nothing obsolete or indirect in it: .ini backbones are spliced in, other
/// backbones have a type and an absolute `model_path`, [DataSet] and the optimizer's keys under
/// [Model] have moved to today's sections, and layer names have no spaces.
/// Applying it again changes nothing.
Description current_form(Description description);

}  // namespace nntrainer
