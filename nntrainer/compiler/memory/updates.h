#pragma once

#include "compiler/plan/plan.h"

namespace nntrainer {

/// Moves each instruction of the update phase to the earliest place where its inputs exist, the
/// guard has run and nothing else will read the state that it replaces. That frees a gradient as
/// soon as it is made.
void hoist_updates(Schedule& schedule);

/// Gives each new state value its state as its home: directly where its writer may do that, else
/// through a copy after the old value's last reader. This is the last pass.
void store_updates(Plan& plan);

}  // namespace nntrainer
