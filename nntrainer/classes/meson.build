optional += {'classes': {
  'needs': [],
  'sources': files('class_statistics.cpp', 'library.cpp'),
  'fast_sources': files('class_fitting.cpp'),
}}
