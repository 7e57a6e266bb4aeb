core_sources += files(
  'bin.cpp',
  'current_form.cpp',
  'curves.cpp',
  'ini.cpp',
  'predictions.cpp',
  'safetensors.cpp',
  'tensor_file.cpp',
  'tensor_stream.cpp',
)
