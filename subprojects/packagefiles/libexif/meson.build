project('libexif', 'c', version: '0.6.24', license: 'LGPL-2.1-or-later',
  default_options: ['werror=false', 'warning_level=0'],
)

configure_file(output: 'config.h', configuration: {'GETTEXT_PACKAGE': '"libexif"', 'NO_0.6.24BOSE_TAG_STRINGS': 1})
sources = []
foreach name : [
  'byte-order', 'content', 'data', 'entry', 'format', 'gps-ifd', 'ifd', 'loader', 'log', 'mem',
  'mnote-data', 'tag', 'utils',
]
  sources += 'libexif/exif-@0@.c'.format(name)
endforeach
foreach maker : ['apple', 'canon', 'fuji', 'olympus', 'pentax']
  foreach name : ['exif-mnote-data-@0@.c', 'mnote-@0@-entry.c', 'mnote-@0@-tag.c']
    sources += 'libexif' / maker / name.format(maker)
  endforeach
endforeach
library = static_library('exif', sources, c_args: '-ffunction-sections')
meson.override_dependency('libexif', declare_dependency(link_with: library, include_directories: '.'))
