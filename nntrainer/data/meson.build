core_sources += files(
  'files.cpp',
  'preprocessing/adapters.cpp',
  'preprocessing/folder_walk.cpp',
  'preprocessing/image.cpp',
  'preprocessing/prepared.cpp',
  'preprocessing/preprocessing.cpp',
  'preprocessing/reader_memory.cpp',
  'preprocessing/sample_request.cpp',
  'preprocessing/statistics.cpp',
  'recognition/file_kinds.cpp',
  'recognition/foreign_content.cpp',
  'records.cpp',
  'samples/batch_reader.cpp',
  'samples/batches.cpp',
  'samples/class_names.cpp',
  'samples/dataset.cpp',
  'samples/sections.cpp',
  'samples/split.cpp',
  'samples/views.cpp',
  'text/encoding.cpp',
)

optional += {'arrays': {
  'needs': [dependency('zlib', include_type: 'system', required: get_option('arrays'))],
  'sources': files(
    'arrays/array_file.cpp',
    'arrays/idx.cpp',
    'arrays/library.cpp',
    'arrays/npy.cpp',
  ),
}}

# Neither has a pkg-config file.
table_needs = [cpp.find_library('csv', has_headers: 'csv.h', required: false)]
if not table_needs[0].found() or 'libcsv' in get_option('force_fallback_for')
  table_needs = [dependency('libcsv', include_type: 'system', required: get_option('tables'))]
endif
if not cpp.has_header('fast_float/fast_float.h') or 'fast_float' in get_option('force_fallback_for')
  table_needs += dependency('fast_float', include_type: 'system', required: get_option('tables'))
endif
optional += {'tables': {
  'needs': table_needs,
  'fast_sources': files('tables/plain_lines.cpp'),
  'sources': files(
    'tables/library.cpp',
    'tables/number_reader.cpp',
    'tables/row_reader.cpp',
    'tables/table.cpp',
    'tables/table_columns.cpp',
    'tables/table_form.cpp',
    'tables/table_numbers.cpp',
    'tables/table_rows.cpp',
  ),
}}

optional += {'images': {
  'needs': [
    dependency('libpng', include_type: 'system', required: get_option('images')),
    dependency('libjpeg', include_type: 'system', required: get_option('images')),
    dependency('libexif', include_type: 'system', required: get_option('images')),
  ],
  'fast_sources': files('images/image_folder.cpp', 'images/resize_rows.cpp'),
  'sources': files(
    'images/image_file.cpp',
    'images/jpeg_file.cpp',
    'images/library.cpp',
    'images/png_file.cpp',
  ),
}}

optional += {'archives': {
  'needs': [dependency('minizip', include_type: 'system', required: get_option('archives'))],
  'sources': files('archives/library.cpp'),
}}

optional += {'audio': {
  'needs': [
    dependency('sndfile', include_type: 'system', required: get_option('audio')),
    dependency('speexdsp', include_type: 'system', required: get_option('audio')),
  ],
  'sources': files('audio/library.cpp', 'audio/sound_file.cpp'),
}}

optional += {'unicode': {
  'needs': [dependency('libutf8proc', include_type: 'system', required: get_option('unicode'))],
  'sources': files('unicode/library.cpp'),
}}

optional += {'recordings': {
  'needs': [],
  'sources': files('recordings/gaps.cpp', 'recordings/library.cpp', 'recordings/recordings.cpp'),
}}
