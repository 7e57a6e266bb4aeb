core_sources += files(
  'arena.cpp',
  'passes.cpp',
  'plan.cpp',
  'batch_split.cpp',
  'fuse_update.cpp',
  'recompute.cpp',
  'staging.cpp',
  'schedule.cpp',
  'updates.cpp',
  'verify.cpp',
)
