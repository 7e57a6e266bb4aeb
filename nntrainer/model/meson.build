core_sources += files(
  'model.cpp',
  'programs.cpp',
  'settings.cpp',
  'state_store.cpp',
)
