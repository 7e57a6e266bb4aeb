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

/// lora_alpha / lora_rank.
double adapter_scale(const Properties& keys);
/// x A B scale.
Value low_rank_term(Value x, Value down, Value up, double scale, bool transpose_down = false);
/// A and B, of the scope's lora_rank.
std::pair<Value, Value> declare_adapter(Scope& scope, int64_t inputs, int64_t outputs,
                                        const Adapter& adapter);
/// The term with matrices that it declares, scaled by the scope's lora_alpha.
Value low_rank_term(Scope& scope, Value x, int64_t outputs, const Adapter& adapter);

}  // namespace nntrainer
