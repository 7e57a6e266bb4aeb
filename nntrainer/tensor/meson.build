core_sources += files(
  'tensor.cpp',
)
