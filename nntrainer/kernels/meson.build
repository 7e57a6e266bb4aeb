core_sources += files(
  'attention.cpp',
  'batch_norm.cpp',
  'convolution.cpp',
  'elementwise.cpp',
  'gemm.cpp',
  'gemm_tiles.cpp',
  'layer_norm.cpp',
  'pooling.cpp',
  'reduce.cpp',
  'softmax.cpp',
  'strided.cpp',
  'update.cpp',
)
