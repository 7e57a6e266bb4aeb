core_sources += files(
  'dtype.cpp',
  'hash.cpp',
  'numbers.cpp',
  'pages.cpp',
  'random.cpp',
  'shape.cpp',
  'thread_pool.cpp',
)
# No step spends its time in these.
small_sources += files(
  'description.cpp',
  'error.cpp',
  'file.cpp',
  'json.cpp',
  'log.cpp',
  'properties.cpp',
  'text.cpp',
)
