core_sources += files(
  'description.cpp',
  'dtype.cpp',
  'error.cpp',
  'file.cpp',
  'hash.cpp',
  'log.cpp',
  'numbers.cpp',
  'properties.cpp',
  'random.cpp',
  'shape.cpp',
  'text.cpp',
  'thread_pool.cpp',
)
