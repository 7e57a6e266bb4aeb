core_sources += files(
  'attention.cpp',
  'convolution.cpp',
  'elementwise.cpp',
  'gemm.cpp',
  'gemm_tiles.cpp',
  'layer_norm.cpp',
  'reduce.cpp',
  'softmax.cpp',
  'strided.cpp',
  'update.cpp',
)
