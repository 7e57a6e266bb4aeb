core_sources += files(
  'curves.cpp',
  'ini.cpp',
  'ini_values.cpp',
  'npy_header.cpp',
  'safetensors.cpp',
  'stored_type.cpp',
  'tensor_file.cpp',
  'tensor_source.cpp',
  'tensor_stream.cpp',
)
