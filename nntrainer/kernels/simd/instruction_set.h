#pragma once

#include <string>
#include <string_view>

namespace nntrainer::kernels {

/// Highway's name for what the kernels run on, in lower case: "avx2", "avx3" (AVX-512), "neon"...
std::string instruction_set();

/// Makes the whole process use that set. For benchmarks: plans that exist must not run again.
/// Throws if the build or the processor lacks it.
void use_instruction_set(std::string_view name);

}  // namespace nntrainer::kernels
