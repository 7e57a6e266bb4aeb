core_sources += files(
  'convolution.cpp',
  'elementwise.cpp',
  'gemm.cpp',
  'gemm_tiles.cpp',
  'reduce.cpp',
  'softmax.cpp',
  'strided.cpp',
  'update.cpp',
)
