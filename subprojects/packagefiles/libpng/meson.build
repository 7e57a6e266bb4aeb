project('libpng', 'c', version: '1.6.39', license: 'libpng-2.0',
  default_options: ['werror=false', 'warning_level=0'],
)

configure_file(input: 'scripts/pnglibconf.h.prebuilt', output: 'pnglibconf.h', copy: true)
sources = []
foreach name : [
  'png', 'pngerror', 'pngget', 'pngmem', 'pngpread', 'pngread', 'pngrio', 'pngrtran', 'pngrutil', 'pngset',
  'pngtrans', 'pngwio', 'pngwrite', 'pngwtran', 'pngwutil',
]
  sources += name + '.c'
endforeach
if host_machine.cpu_family() in ['aarch64', 'arm']
  sources += ['arm/arm_init.c', 'arm/filter_neon_intrinsics.c', 'arm/palette_neon_intrinsics.c']
endif
zlib = dependency('zlib')
library = static_library('png', sources, c_args: '-ffunction-sections', dependencies: zlib)
meson.override_dependency('libpng',
  declare_dependency(link_with: library, include_directories: '.', dependencies: zlib),
)
