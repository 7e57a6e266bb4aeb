core_sources += files(
  'arena.cpp',
  'fold_batch_norms.cpp',
  'passes.cpp',
  'plan.cpp',
  'batch_split.cpp',
  'fuse_update.cpp',
  'recompute.cpp',
  'staging.cpp',
  'schedule.cpp',
  'stream_batch_norms.cpp',
  'updates.cpp',
  'verify.cpp',
)
