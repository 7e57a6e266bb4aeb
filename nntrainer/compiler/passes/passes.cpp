#include "compiler/passes/passes.h"

#include "compiler/passes/elementwise_fusion.h"
#include "compiler/passes/fold_batch_norms.h"
#include "compiler/passes/fuse_convolution_sums.h"
#include "compiler/passes/fuse_update.h"
#include "compiler/passes/stream_batch_norms.h"
#include "graph/rewrite.h"
#include "ops/image/batch_norm_fusion.h"
#include "ops/image/convolution_fusion.h"
#include "ops/pooling.h"
#include "ops/quantized.h"

namespace nntrainer {

Values fuse_forward(std::span<const Value> roots) {
  const std::vector<Rule> rules = {
      fuse_dequantize,
      fuse_batch_norm_tail,
      fuse_max_pool_clamp,
      fuse_convolution_tail,
  };
  Values fused(roots.begin(), roots.end());
  if (!roots.front().graph().simplifies()) return fused;
  for (const Rule& rule : rules) fused = rewrite(fused, rule);
  return fused;
}

void fuse_schedule(Schedule& schedule) {
  const std::vector<void (*)(Schedule&)> passes = {
      fuse_gradient_into_update, fold_batch_norms, stream_batch_norms, fuse_convolution_sums,
      fuse_elementwise,  // last, since the others look for single functions
  };
  for (const auto pass : passes) {
    pass(schedule);
    remove_dead_instructions(schedule);
  }
}

}  // namespace nntrainer
