core_sources += files(
  'dataset.cpp',
)
