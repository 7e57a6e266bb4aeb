project('xxhash', version: '0.8.1', license: 'BSD-2-Clause')

meson.override_dependency('libxxhash', declare_dependency(include_directories: '.'))
