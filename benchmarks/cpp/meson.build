executable('gemm_benchmark', 'gemm_benchmark.cpp',
  dependencies: [nntrainer_dep, highway_dep, openblas_dep],
)
executable('tensor_benchmark', 'tensor_benchmark.cpp',
  dependencies: [nntrainer_dep, openblas_dep, dependency('benchmark', include_type: 'system')],
)
