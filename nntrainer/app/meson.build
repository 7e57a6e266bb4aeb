optional += {'app': {
  'needs': [],
  'sources': files(
    'answers.cpp',
    'library.cpp',
    'listed.cpp',
    'open.cpp',
    'sequences.cpp',
    'sounds.cpp',
    'texts.cpp',
  ),
}}
