test_sources = files(
  'layers/batch_norm_pooling_test.cpp',
  'base/base_test.cpp',
  'compiler/plan_test.cpp',
  'kernels/gemm_test.cpp',
  'model/model_test.cpp',
  'ops/attention_test.cpp',
  'ops/batch_norm_test.cpp',
  'ops/convolution_test.cpp',
  'ops/matmul_test.cpp',
  'ops/pooling_test.cpp',
  'ops/recurrent_test.cpp',
  'ops/shape_test.cpp',
  'support/allocations.cpp',
  'support/op_case.cpp',
  'support/reference.cpp',
)

unit_tests = executable('unit_tests', test_sources,
  # Test code is compiled far more often than it is a bottleneck.
  override_options: ['optimization=0'],
  dependencies: [
    nntrainer_dep,
    highway_dep,
    dependency('gtest_main', include_type: 'system'),
  ],
)
test('unit', unit_tests, workdir: meson.project_source_root(), timeout: 1800)

if get_option('tool')
  subdir('cli')
endif
