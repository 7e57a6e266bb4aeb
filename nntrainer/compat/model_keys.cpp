#include "compat/model_keys.h"

namespace nntrainer {

Keys inert_model_keys() {
  return {
      {"model_tensor_type", Kind::kName, "FP32-FP32", "takes no other value"},
      {"tensor_type", Kind::kName, "FP32", "takes no other value"},
      {"tensor_format", Kind::kName, "NCHW", "takes no other value"},
      {"memory_optimization", Kind::kFlag, "true", "has no effect; memory is always planned"},
      {"loss_scale", Kind::kReal, "1", "has no effect"},
      {"fsu", Kind::kFlag, "false", "has no effect; see memory_budget"},
      {"fsu_path", Kind::kText, kOptional, "has no effect"},
      {"fsu_lookahead", Kind::kIndex, "0", "has no effect"},
  };
}

void refuse_other_tensor_formats(const Properties& settings) {
  for (const std::string_view key : {"model_tensor_type", "tensor_type"}) {
    if (settings.word(key) == "fp32" || settings.word(key) == "fp32-fp32") continue;
    throw Error(Code::kNotSupported, key, " = ", settings.text(key),
                " is not supported; use FP32-FP32, with precision = bf16 for 16-bit products and "
                "activations")
        .at(settings.section().place(key));
  }
  if (settings.word("tensor_format") != "nchw") {
    throw settings.error("tensor_format",
                         "is not supported; use NCHW, or reorder samples with a permute layer");
  }
}

}  // namespace nntrainer
