core_sources += files(
  'convolution.cpp',
  'elementwise.cpp',
  'matmul.cpp',
  'random.cpp',
  'reduce.cpp',
  'shape.cpp',
  'softmax.cpp',
  'update.cpp',
  'window.cpp',
)
