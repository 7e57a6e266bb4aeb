core_sources += files(
  'expression.cpp',
  'operators.cpp',
)
