project('kissfft', 'c', version: '131.1.0', license: 'BSD-3-Clause',
  default_options: ['werror=false', 'warning_level=0'],
)

library = static_library('kissfft', 'kiss_fft.c', 'kiss_fftr.c')
meson.override_dependency('kissfft-float', declare_dependency(link_with: library, include_directories: '.'))
