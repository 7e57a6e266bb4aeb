core_sources += files(
  'bin.cpp',
  'bin_layout.cpp',
  'chain.cpp',
  'current_form.cpp',
  'model_keys.cpp',
)
