core_sources += files(
  'fit_options.cpp',
  'bin_weights.cpp',
  'budget.cpp',
  'model.cpp',
  'plan_cache.cpp',
  'programs.cpp',
  'random_batch.cpp',
  'sample_layout.cpp',
  'settings.cpp',
  'state_store.cpp',
  'trained.cpp',
)
