#include "layers/lora.h"

#include "ops/elementwise.h"
#include "ops/matmul.h"

namespace nntrainer {

double adapter_scale(const Properties& keys) {
  return keys.has("lora_alpha")
             ? keys.real("lora_alpha") / static_cast<double>(keys.integer("lora_rank"))
             : 1;
}

Value low_rank_term(Value x, Value down, Value up, double scale, bool transpose_down) {
  return linear(linear(x, down, {}, transpose_down) * scale, up);
}

Value low_rank_term(Scope& scope, Value x, int64_t outputs, const Adapter& adapter) {
  const auto matrix = [&](std::string_view name, const Shape& shape, std::string_view start) {
    Parameter parameter{cat(adapter.prefix, name, ".weight"), Role::kWeight, shape, {1, 0}};
    parameter.initializer = named_initializer(start, shape);
    return scope.parameter(std::move(parameter), adapter.trains);
  };
  const int64_t rank = scope.integer("lora_rank");
  const Value down = matrix("lora_A", {x.dim(-1).value(), rank}, adapter.down_initializer);
  const Value up = matrix("lora_B", {rank, outputs}, adapter.up_initializer);
  return low_rank_term(x, down, up, adapter_scale(scope));
}

}  // namespace nntrainer
