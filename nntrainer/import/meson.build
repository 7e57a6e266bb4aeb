# Headers only, with no pkg-config file.
protozero_dep = declare_dependency()
if not cpp.has_header('protozero/pbf_reader.hpp')
  protozero_dep = dependency('protozero', include_type: 'system', required: get_option('import'))
endif
optional += {'import': {
  'needs': [protozero_dep],
  'sources': files(
    'backbone/backbone.cpp',
    'backbone/pooling.cpp',
    'backbone/weights.cpp',
    'graph/evaluate.cpp',
    'graph/exact_float.cpp',
    'graph/fixed_batch.cpp',
    'graph/pieces.cpp',
    'graph/recognise.cpp',
    'library.cpp',
    'onnx/export/translate_ops.cpp',
    'onnx/export/translation.cpp',
    'onnx/file/file.cpp',
    'onnx/file/reader.cpp',
    'onnx/file/writer.cpp',
    'onnx/importer.cpp',
    'onnx/input_use.cpp',
    'onnx/onnx_export.cpp',
    'onnx/operators/axis_use.cpp',
    'onnx/operators/elementwise_operators.cpp',
    'onnx/operators/fold.cpp',
    'onnx/operators/image_operators.cpp',
    'onnx/operators/matrix_operators.cpp',
    'onnx/operators/reduction_operators.cpp',
    'onnx/operators/shape_operators.cpp',
    'onnx/operators/site.cpp',
    'source/excerpt.cpp',
    'source/freezing.cpp',
    'source/pattern.cpp',
  ),
}}
