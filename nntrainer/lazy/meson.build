core_sources += files(
  'chain.cpp',
  'expression.cpp',
  'operators.cpp',
)
