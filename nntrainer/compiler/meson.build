core_sources += files(
  'arena.cpp',
  'elementwise_fusion.cpp',
  'fuse_convolution_sums.cpp',
  'fuse_update.cpp',
  'passes.cpp',
  'plan.cpp',
  'recompute.cpp',
  'schedule.cpp',
  'updates.cpp',
  'verify.cpp',
)
# Planning spends little of its time in these.
small_sources += files(
  'batch_split.cpp',
  'fold_batch_norms.cpp',
  'staging.cpp',
  'stream_batch_norms.cpp',
)
