core_sources += files(
  'copy.cpp',
  'evaluate.cpp',
  'tensor.cpp',
  'zip.cpp',
)
# No loop over elements is in these, but for printing.
small_sources += files('arithmetic.cpp', 'dot.cpp', 'print.cpp', 'reductions.cpp', 'scalar.cpp', 'tensor_dim.cpp')
