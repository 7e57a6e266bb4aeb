core_sources += files(
  'executor.cpp',
)
# No step spends its time in these.
small_sources += files(
  'executor_setup.cpp',
  'run_now.cpp',
  'runner.cpp',
)
