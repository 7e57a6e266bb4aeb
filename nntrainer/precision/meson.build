optional += {'precision': {
  'needs': [],
  'fast_sources': files(
    '../kernels/int8/matrix.cpp',
    '../kernels/int8/product.cpp',
    '../kernels/int8/steps.cpp',
    '../kernels/int8/tile.cpp',
    '../kernels/int8/tiles_arm.cpp',
    '../kernels/int8/tiles_x86.cpp',
  ),
  'sources': files('int8.cpp', 'library.cpp'),
}}
