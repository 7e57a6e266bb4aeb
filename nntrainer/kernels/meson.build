core_sources += files(
  'convolution.cpp',
  'elementwise.cpp',
  'gemm.cpp',
  'reduce.cpp',
  'softmax.cpp',
  'strided.cpp',
  'update.cpp',
)
