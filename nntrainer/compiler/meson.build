core_sources += files(
  'memory/recompute.cpp',
  'memory/verify.cpp',
)
# Planning spends little of its time in these.
small_sources += files(
  'batch_split.cpp',
  'memory/arena.cpp',
  'memory/streaming.cpp',
  'memory/updates.cpp',
  'passes/elementwise_fusion.cpp',
  'passes/fold_batch_norms.cpp',
  'passes/fuse_convolution_sums.cpp',
  'passes/fuse_update.cpp',
  'passes/passes.cpp',
  'passes/stream_batch_norms.cpp',
  'plan/schedule.cpp',
  'planner.cpp',
  'staging.cpp',
)
