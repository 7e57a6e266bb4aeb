core_sources += files(
  'arithmetic.cpp',
  'copy.cpp',
  'dot.cpp',
  'evaluate.cpp',
  'print.cpp',
  'reductions.cpp',
  'scalar.cpp',
  'tensor.cpp',
  'tensor_dim.cpp',
  'zip.cpp',
)
