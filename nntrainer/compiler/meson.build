core_sources += files(
  'arena.cpp',
  'passes.cpp',
  'plan.cpp',
  'schedule.cpp',
  'updates.cpp',
  'verify.cpp',
)
