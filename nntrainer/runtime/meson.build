core_sources += files(
  'executor.cpp',
)
