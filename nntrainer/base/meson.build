core_sources += files(
  'dtype.cpp',
  'hash.cpp',
  'numbers.cpp',
  'random.cpp',
  'shape.cpp',
  'system/thread_pool.cpp',
)
# No step spends its time in these.
small_sources += files(
  'error.cpp',
  'json.cpp',
  'keys/description.cpp',
  'keys/pattern.cpp',
  'keys/properties.cpp',
  'system/attached_files.cpp',
  'system/descriptor.cpp',
  'system/file.cpp',
  'system/log.cpp',
  'system/output_file.cpp',
  'system/pages.cpp',
  'system/process.cpp',
  'system/scratch.cpp',
  'text.cpp',
)
