core_sources += files(
  'elementwise.cpp',
  'gemm.cpp',
  'reduce.cpp',
  'softmax.cpp',
  'strided.cpp',
  'update.cpp',
)
