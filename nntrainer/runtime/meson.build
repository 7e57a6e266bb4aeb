core_sources += files(
  'executor.cpp',
  'runner.cpp',
)
