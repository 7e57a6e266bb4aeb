project('utf8proc', 'c', version: '2.8.0', license: 'MIT',
  default_options: ['werror=false', 'warning_level=0'],
)

library = static_library('utf8proc', 'utf8proc.c', c_args: '-DUTF8PROC_STATIC')
meson.override_dependency('libutf8proc', declare_dependency(link_with: library, include_directories: '.'))
