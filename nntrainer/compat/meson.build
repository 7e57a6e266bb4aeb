core_sources += files(
  'bin.cpp',
  'current_form.cpp',
)
