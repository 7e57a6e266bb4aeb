core_sources += files(
  'executor.cpp',
)
# No step spends its time in these.
small_sources += files(
  'run_now.cpp',
  'runner.cpp',
)
