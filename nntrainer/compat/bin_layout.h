#pragma once

#include "layers/network.h"

namespace nntrainer {

struct PlacedBinTensor : BinTensor {
  std::string layer;
  const Parameter* stored;  // null for a disabled bias
  bool has_moments;         // also where a layer that trains keeps this one tensor fixed
  bool shared;
};

/// What a .bin file holds, in order and under the parameters' full names.
std::vector<PlacedBinTensor> bin_layout(const Network& network);

}  // namespace nntrainer
