core_sources += files(
  'elementwise.cpp',
  'matmul.cpp',
  'random.cpp',
  'reduce.cpp',
  'shape.cpp',
  'softmax.cpp',
  'update.cpp',
)
