project('iniparser', 'c', version: '4.2.6', license: 'MIT', default_options: ['werror=false'])

library = static_library('iniparser', 'src/dictionary.c', 'src/iniparser.c')
meson.override_dependency('iniparser',
  declare_dependency(link_with: library, include_directories: 'include'),
)
