core_sources += files(
  'dataset.cpp',
  'sections.cpp',
)
