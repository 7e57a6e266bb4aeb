core_sources += files(
  'arithmetic.cpp',
  'copy.cpp',
  'evaluate.cpp',
  'scalar.cpp',
  'tensor.cpp',
  'zip.cpp',
)
# No loop over elements is in these, but for printing.
small_sources += files('dot.cpp', 'print.cpp', 'reductions.cpp', 'tensor_dim.cpp')
