project('pcre2', 'c', version: '10.42', license: 'BSD-3-Clause',
  default_options: ['werror=false', 'warning_level=0'],
)

configure_file(input: 'src/config.h.generic', output: 'config.h', copy: true)
configure_file(input: 'src/pcre2.h.generic', output: 'pcre2.h', copy: true)
tables = configure_file(input: 'src/pcre2_chartables.c.dist', output: 'pcre2_chartables.c', copy: true)
sources = []
foreach name : [
  'auto_possess', 'compile', 'config', 'context', 'dfa_match', 'error', 'extuni', 'find_bracket',
  'jit_compile', 'maketables', 'match', 'match_data', 'newline', 'ord2utf', 'pattern_info', 'script_run',
  'string_utils', 'study', 'substitute', 'substring', 'tables', 'ucd', 'valid_utf', 'xclass',
]
  sources += 'src/pcre2_@0@.c'.format(name)
endforeach
library = static_library('pcre2-8', sources, tables,
  c_args: ['-DHAVE_CONFIG_H', '-DHAVE_MEMMOVE', '-DPCRE2_CODE_UNIT_WIDTH=8', '-DSUPPORT_PCRE2_8', '-DSUPPORT_UNICODE'],
  include_directories: 'src',
)
meson.override_dependency('libpcre2-8', declare_dependency(link_with: library, include_directories: '.'))
