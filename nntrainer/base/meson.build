core_sources += files(
  'description.cpp',
  'dtype.cpp',
  'error.cpp',
  'properties.cpp',
  'random.cpp',
  'shape.cpp',
  'text.cpp',
  'thread_pool.cpp',
)
