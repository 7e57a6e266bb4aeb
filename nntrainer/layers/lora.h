#pragma once

#include "layers/layer.h"

namespace nntrainer {

/// A low-rank adapter beside a frozen matrix. One of its two matrices starts at zero, so that the
/// model starts as it was.
struct Adapter {
  std::string prefix{};  // of the names lora_A.weight and lora_B.weight
  std::string_view down_initializer = "lecun_uniform";
  std::string_view up_initializer = "zeros";
  bool trains = true;
};

/// x A B lora_alpha / lora_rank, with those two keys from the scope.
Value low_rank_term(Scope& scope, Value x, int64_t outputs, const Adapter& adapter);

}  // namespace nntrainer
