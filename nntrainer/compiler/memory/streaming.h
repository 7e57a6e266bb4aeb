#pragma once

#include "compiler/plan/schedule.h"

namespace nntrainer {

/// Makes these states in the arena, each just before it is first read, so that they pass through
/// memory. A `Recomputer` drops them and makes them again like any other value. A table that is
/// looked up gives just those rows, if its file allows that.
void stream_states(Schedule& schedule, const Recipes& streamed);

}  // namespace nntrainer
