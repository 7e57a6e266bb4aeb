#include "kernels/simd/instruction_set.h"

#include <hwy/targets.h>

#include "base/error.h"

namespace nntrainer::kernels {

std::string instruction_set() {
  return lower_case(hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()));
}

void use_instruction_set(std::string_view name) {
  std::vector<std::string> names;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    names.push_back(lower_case(hwy::TargetName(target)));
    if (names.back() == name) return hwy::SetSupportedTargetsForTest(target);
  }
  throw invalid("there is no instruction set ", name, " here; use one of ", join(names, ", "));
}

}  // namespace nntrainer::kernels
