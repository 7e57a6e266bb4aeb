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

std::pair<Value, Value> declare_adapter(Scope& scope, int64_t inputs, int64_t outputs,
                                        const Adapter& adapter) {
  const auto matrix = [&](std::string_view name, const Shape& shape, std::string_view start) {
    Parameter parameter{cat(adapter.prefix, name, ".weight"), Role::kWeight, shape, {1, 0}};
    parameter.initializer = named_initializer(start, shape);
    return scope.parameter(std::move(parameter), adapter.trains);
  };
  const int64_t rank = scope.integer("lora_rank");
  return {matrix("lora_A", {inputs, rank}, adapter.down_initializer),
          matrix("lora_B", {rank, outputs}, adapter.up_initializer)};
}

Value low_rank_term(Scope& scope, Value x, int64_t outputs, const Adapter& adapter) {
  const auto [down, up] = declare_adapter(scope, x.dim(-1).value(), outputs, adapter);
  return low_rank_term(x, down, up, adapter_scale(scope));
}

}  // namespace nntrainer
