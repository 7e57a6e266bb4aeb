optional += {'precision': {
  'needs': [],
  'fast_sources': files(
    '../kernels/bf16/product.cpp',
    '../kernels/bf16/steps.cpp',
    '../kernels/bf16/unfolded.cpp',
    '../kernels/codes/convolution.cpp',
    '../kernels/codes/steps.cpp',
    '../kernels/int8/matrix.cpp',
    '../kernels/int8/product.cpp',
    '../kernels/int8/steps.cpp',
    '../kernels/tiles/tile.cpp',
    '../kernels/tiles/tiles_arm.cpp',
    '../kernels/tiles/tiles_x86.cpp',
  ),
  'sources': files('bf16.cpp', 'coded_layers.cpp', 'codes.cpp', 'int8.cpp', 'library.cpp'),
}}
