test_sources = files(
  'base/base_test.cpp',
  'base/file_test.cpp',
  'compiler/plan_test.cpp',
  'formats/ini_test.cpp',
  'formats/reader_memory_test.cpp',
  'formats/safetensors_test.cpp',
  'formats/tensor_source_test.cpp',
  'kernels/gemm_test.cpp',
  'kernels/int8_test.cpp',
  'kernels/tile_test.cpp',
  'language/generation_test.cpp',
  'language/model_test.cpp',
  'layers/batch_norm_pooling_test.cpp',
  'layers/gradient_test.cpp',
  'layers/layers_test.cpp',
  'layers/reference_test.cpp',
  'layers/sequence_test.cpp',
  'model/bin_weights_test.cpp',
  'model/budget_test.cpp',
  'model/model_test.cpp',
  'model/batches_test.cpp',
  'model/bf16_test.cpp',
  'model/coded_layers_test.cpp',
  'model/precision_test.cpp',
  'model/trainer_test.cpp',
  'onnx/import_test.cpp',
  'onnx/packing_test.cpp',
  'onnx/personalise_test.cpp',
  'onnx/streaming_test.cpp',
  'onnx/tflite_test.cpp',
  'ops/accumulate_test.cpp',
  'ops/attention_test.cpp',
  'ops/batch_norm_test.cpp',
  'ops/convolution_test.cpp',
  'ops/elementwise_test.cpp',
  'ops/identity_test.cpp',
  'ops/matmul_test.cpp',
  'ops/pooling_test.cpp',
  'ops/recurrent_test.cpp',
  'ops/shape_test.cpp',
  'support/allocations.cpp',
  'support/op_case.cpp',
  'support/random_model.cpp',
  'support/reference.cpp',
  'tensor/property_test.cpp',
  'tensor/tensor_test.cpp',
)

test_sources += custom_target(
  input: ['tensor/doc_examples.awk', '../docs/reference/tensor.md'],
  output: 'tensor_doc_test.cpp',
  command: [find_program('awk'), '-f', '@INPUT@'],
  capture: true,
)

subdir('api')

unit_tests = executable('unit_tests', test_sources,
  link_whole: api_tests,
  link_with: [capi_library, ccapi_library, optional_libraries],
  cpp_pch: '../pch/tests.h',
  # Test code is compiled far more often than it is a bottleneck.
  override_options: ['optimization=0'],
  dependencies: [
    nntrainer_dep,
    highway_dep,
    dependency('gtest_main', include_type: 'system'),
  ],
)
test('unit', unit_tests, workdir: meson.project_source_root(), timeout: 1800)

test('custom layer example', executable('custom_layer', '../examples/custom_layer/main.cpp',
  override_options: ['optimization=0'],
  dependencies: nntrainer_dep,
))

if get_option('tool')
  subdir('cli')
endif
