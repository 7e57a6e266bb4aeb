optional += {'inference': {
  'needs': [],
  'fast_sources': files('../kernels/matrix/gemm_prepacked.cpp'),
  'sources': files(
    'banded_convolutions.cpp',
    'library.cpp',
    'packed_convolution.cpp',
    'packed_product.cpp',
  ),
}}
