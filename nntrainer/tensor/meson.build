core_sources += files(
  'arithmetic.cpp',
  'copy.cpp',
  'dot.cpp',
  'evaluate.cpp',
  'reductions.cpp',
  'scalar.cpp',
  'tensor.cpp',
  'tensor_dim.cpp',
  'zip.cpp',
)
small_sources += files('print.cpp')
