core_sources += files(
  'attention.cpp',
  'convolution.cpp',
  'elementwise.cpp',
  'layer_norm.cpp',
  'matmul.cpp',
  'random.cpp',
  'reduce.cpp',
  'shape.cpp',
  'softmax.cpp',
  'update.cpp',
  'window.cpp',
)
