core_sources += files(
  'adapters.cpp',
  'array_file.cpp',
  'batch_reader.cpp',
  'class_names.cpp',
  'dataset.cpp',
  'encoding.cpp',
  'files.cpp',
  'idx.cpp',
  'image.cpp',
  'image_folder.cpp',
  'npy.cpp',
  'prepared.cpp',
  'preprocessing.cpp',
  'sections.cpp',
  'views.cpp',
)

data_dependencies = [dependency('zlib', include_type: 'system')]

# libcsv has no pkg-config file.
csv_dep = cpp.find_library('csv', has_headers: 'csv.h', required: get_option('tables'))
if csv_dep.found()
  data_dependencies += csv_dep
  core_sources += files(
    'table.cpp',
    'table_columns.cpp',
    'table_form.cpp',
    'table_numbers.cpp',
    'table_rows.cpp',
  )
else
  core_sources += files('no_tables.cpp')
endif

png_dep = dependency('libpng', include_type: 'system', required: get_option('images'))
jpeg_dep = dependency('libjpeg', include_type: 'system', required: get_option('images'))
exif_dep = dependency('libexif', include_type: 'system', required: get_option('images'))
if png_dep.found() and jpeg_dep.found() and exif_dep.found()
  data_dependencies += [png_dep, jpeg_dep, exif_dep]
  core_sources += files('image_file.cpp')
else
  core_sources += files('no_images.cpp')
endif
