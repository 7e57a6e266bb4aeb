core_sources += files(
  'curves.cpp',
  'ini.cpp',
  'predictions.cpp',
  'safetensors.cpp',
  'tensor_file.cpp',
  'tensor_stream.cpp',
)
