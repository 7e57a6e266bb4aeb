project('minizip', 'c', version: '1.2.13', license: 'Zlib',
  default_options: ['werror=false', 'warning_level=0'],
)

# Of zlib's archive only this folder is built, against the system's zlib.
zlib = dependency('zlib')
library = static_library('minizip', 'contrib/minizip/ioapi.c', 'contrib/minizip/unzip.c',
  implicit_include_directories: false,
  dependencies: zlib,
)
meson.override_dependency('minizip',
  declare_dependency(link_with: library, include_directories: 'contrib', dependencies: zlib),
)
