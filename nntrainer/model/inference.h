#pragma once

#include <functional>
#include <string_view>

#include "graph/program.h"

namespace nntrainer {

struct Schedule;

/// The optional library that prepares weights once for many answers.
struct InferenceLibrary {
  static constexpr std::string_view kLibrary = "inference";
  static constexpr std::string_view kJob = "packing weights ahead";

  /// The same bits, with the work on values that `is_fixed` done ahead where that pays at these
  /// extents. The results have no gradient.
  Values (*with_packed_weights)(std::span<const Value> roots, const Bindings& bindings,
                                const std::function<bool(Value)>& is_fixed, const KeepPacked& keep);

  /// A pass for the schedules of those.
  void (*last_pass)(Schedule& schedule);
};

}  // namespace nntrainer
