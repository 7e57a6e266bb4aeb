project('fast_float', version: '3.9.0', license: 'Apache-2.0 OR MIT')

meson.override_dependency('fast_float', declare_dependency(include_directories: 'include'))
