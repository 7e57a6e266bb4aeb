core_sources += files(
  'current_form.cpp',
  'ini.cpp',
)
