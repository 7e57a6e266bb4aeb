#include "graph/op.h"

namespace nntrainer {

Values Op::gradient(const Backward& /*backward*/) const {
  throw invalid("no gradient passes through ", name(),
                "; set trainable = false on the layers before it");
}

void require_float32(std::string_view op, std::span<const Type> inputs) {
  for (const Type& input : inputs) {
    if (input.dtype != DType::kF32) throw invalid(op, " needs f32, but got ", input);
  }
}

}  // namespace nntrainer
