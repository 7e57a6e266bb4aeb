#pragma once

#include <string>

#include "compiler/staging.h"

namespace nntrainer::cli {

/// Each buffer as a rectangle: its lifetime across, and its place in the arena upwards.
std::string arena_svg(const StagedPlan& plan);

}  // namespace nntrainer::cli
