project('speexdsp', 'c', version: '1.2.1', license: 'BSD-3-Clause',
  default_options: ['werror=false', 'warning_level=0'],
)

configure_file(input: 'include/speex/speexdsp_config_types.h.in', output: '@BASENAME@',
  configuration: {
    'INCLUDE_STDINT': '#include <stdint.h>',
    'SIZE16': 'int16_t', 'USIZE16': 'uint16_t', 'SIZE32': 'int32_t', 'USIZE32': 'uint32_t',
  },
)
headers = include_directories('.', 'include')
# Only the resampler.
library = static_library('speexdsp', 'libspeexdsp/resample.c',
  c_args: ['-DFLOATING_POINT', '-DEXPORT='],
  include_directories: headers,
)
meson.override_dependency('speexdsp', declare_dependency(link_with: library, include_directories: headers))
