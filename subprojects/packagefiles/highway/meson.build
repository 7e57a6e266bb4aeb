project('highway', 'cpp', version: '1.0.3', license: 'Apache-2.0', default_options: ['werror=false'])

# Only the choice of a target at run time is compiled; the rest of Highway is headers.
library = static_library('hwy', 'hwy/per_target.cc', 'hwy/targets.cc')
meson.override_dependency('libhwy', declare_dependency(link_with: library, include_directories: '.'))
