core_sources += files(
  'bin.cpp',
  'chain.cpp',
  'current_form.cpp',
)
