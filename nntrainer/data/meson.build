core_sources += files(
  'arrays/array_file.cpp',
  'arrays/foreign_content.cpp',
  'arrays/idx.cpp',
  'arrays/npy.cpp',
  'files.cpp',
  'images/image_folder.cpp',
  'images/image_list.cpp',
  'preprocessing/adapters.cpp',
  'preprocessing/image.cpp',
  'preprocessing/prepared.cpp',
  'preprocessing/preprocessing.cpp',
  'preprocessing/reader_memory.cpp',
  'preprocessing/sample_request.cpp',
  'preprocessing/statistics.cpp',
  'samples/batch_reader.cpp',
  'samples/class_names.cpp',
  'samples/dataset.cpp',
  'samples/sections.cpp',
  'samples/split.cpp',
  'samples/views.cpp',
  'text/encoding.cpp',
)

data_dependencies = [dependency('zlib', include_type: 'system')]

# libcsv has no pkg-config file.
csv_dep = cpp.find_library('csv', has_headers: 'csv.h', required: get_option('tables'))
if csv_dep.found()
  data_dependencies += csv_dep
  core_sources += files(
    'tables/table.cpp',
    'tables/table_columns.cpp',
    'tables/table_form.cpp',
    'tables/table_numbers.cpp',
    'tables/table_rows.cpp',
  )
else
  core_sources += files('tables/no_tables.cpp')
endif

png_dep = dependency('libpng', include_type: 'system', required: get_option('images'))
jpeg_dep = dependency('libjpeg', include_type: 'system', required: get_option('images'))
exif_dep = dependency('libexif', include_type: 'system', required: get_option('images'))
if png_dep.found() and jpeg_dep.found() and exif_dep.found()
  data_dependencies += [png_dep, jpeg_dep, exif_dep]
  core_sources += files('images/image_file.cpp', 'images/jpeg_file.cpp', 'images/png_file.cpp')
else
  core_sources += files('images/no_images.cpp')
endif
