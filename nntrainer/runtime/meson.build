core_sources += files(
  'executor.cpp',
  'run_now.cpp',
  'runner.cpp',
)
