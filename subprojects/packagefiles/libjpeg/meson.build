project('libjpeg', 'c', version: '2.1.5', license: 'IJG AND BSD-3-Clause',
  default_options: ['werror=false', 'warning_level=0'],
)

settings = {
  'BITS_IN_JSAMPLE': 8, 'BUILD': 'nntrainer', 'CMAKE_PROJECT_NAME': 'libjpeg-turbo',
  'D_ARITH_CODING_SUPPORTED': 1, 'INLINE': 'inline', 'JPEG_LIB_VERSION': 62,
  'LIBJPEG_TURBO_VERSION_NUMBER': 2001005, 'MEM_SRCDST_SUPPORTED': 1, 'SIZE_T': '__SIZEOF_SIZE_T__',
  'THREAD_LOCAL': '__thread', 'VERSION': meson.project_version(), 'COPYRIGHT_YEAR': '1991-2023',
}
foreach header : ['jconfig.h', 'jconfigint.h', 'jversion.h']
  configure_file(input: header + '.in', output: header, format: 'cmake@', configuration: settings)
endforeach

# Only the decoder, without its SIMD code.
sources = []
foreach name : [
  'jaricom', 'jcomapi', 'jdapimin', 'jdapistd', 'jdarith', 'jdatasrc', 'jdcoefct', 'jdcolor', 'jddctmgr',
  'jdhuff', 'jdinput', 'jdmainct', 'jdmarker', 'jdmaster', 'jdmerge', 'jdphuff', 'jdpostct', 'jdsample',
  'jerror', 'jidctflt', 'jidctfst', 'jidctint', 'jidctred', 'jmemmgr', 'jmemnobs', 'jquant1', 'jquant2',
  'jsimd_none', 'jutils',
]
  sources += name + '.c'
endforeach
library = static_library('jpeg', sources)
meson.override_dependency('libjpeg', declare_dependency(link_with: library, include_directories: '.'))
