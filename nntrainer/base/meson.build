core_sources += files(
  'dtype.cpp',
  'error.cpp',
  'hash.cpp',
  'log.cpp',
  'numbers.cpp',
  'pages.cpp',
  'random.cpp',
  'shape.cpp',
  'text.cpp',
  'thread_pool.cpp',
)
# No step spends its time in these.
small_sources += files(
  'description.cpp',
  'file.cpp',
  'json.cpp',
  'properties.cpp',
)
