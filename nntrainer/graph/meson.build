core_sources += files(
  'differentiate.cpp',
  'dim.cpp',
  'graph.cpp',
  'leaf.cpp',
  'op.cpp',
  'rewrite.cpp',
)
