core_sources += files(
  'optimizer.cpp',
  'scheduler.cpp',
)
