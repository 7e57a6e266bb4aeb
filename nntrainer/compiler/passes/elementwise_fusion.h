#pragma once

#include "compiler/plan/schedule.h"

namespace nntrainer {

/// Joins elementwise instructions of one size into single passes over memory, changing no bit.
///
/// Working from the last instruction to the first, each takes in the instructions that write its
/// operands. One that has other readers is computed again if that is cheap and all of them can do
/// the same, so that its result need never be stored. Nothing is taken in where its operands would
/// then be kept longer than its result is worth, nor across the edge of the update phase, whose
/// instructions move later on. Instructions that nobody reads any more are left for
/// `remove_dead_instructions`.
void fuse_elementwise(Schedule& schedule);

}  // namespace nntrainer
