#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>

#include "graph/graph.h"

namespace nntrainer {

/// Where the time of some runs went.
struct Profile {
  struct Totals {
    double seconds = 0;
    double flops = 0;  // of the plain formulas
    double bytes = 0;  // of the operands
  };

  /// By layer, phase and op.
  std::map<std::tuple<std::string, Phase, std::string>, Totals> kernels;
};

}  // namespace nntrainer
