#pragma once

#include "compiler/plan/schedule.h"

namespace nntrainer {

/// The bytes of an instruction's operands.
inline int64_t bytes_moved(const Schedule& schedule, const Instruction& instruction) {
  int64_t bytes = 0;
  for (const ValueId x : instruction.inputs) bytes += schedule.values[x].type.bytes();
  for (const ValueId y : instruction.outputs) bytes += schedule.values[y].type.bytes();
  return bytes;
}

/// A guess at an instruction's time, in FLOPs. It only ranks plans, and never comes from a clock,
/// so that the same model and budget always give the same plan.
inline double estimated_cost(const Schedule& schedule, const Instruction& instruction,
                             const Kernel& kernel) {
  constexpr double kFlopsPerByte = 5;
  constexpr double kFlopsPerCall = 5e4;
  if (!kernel.run) return 0;
  return static_cast<double>(kernel.flops) / kernel.speedup +
         kFlopsPerByte * static_cast<double>(bytes_moved(schedule, instruction)) + kFlopsPerCall;
}

}  // namespace nntrainer
