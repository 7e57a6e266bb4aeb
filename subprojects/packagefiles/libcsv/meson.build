project('libcsv', 'c', version: '3.0.3', license: 'LGPL-2.1-or-later',
  default_options: ['werror=false', 'warning_level=0'],
)

library = static_library('csv', 'libcsv.c')
meson.override_dependency('libcsv', declare_dependency(link_with: library, include_directories: '.'))
