ccapi_include = include_directories('include')
ccapi_sources = files('model.cpp', 'model_files.cpp', 'model_run.cpp', 'model_tensors.cpp', 'parts.cpp')
ccapi_settings = {
  'include_directories': ccapi_include,
  'cpp_args': [version_argument, core_args, lean_args, joins_objects ? '-flto' : []],
  # The APIs only check and forward, so their size matters and their speed does not.
  'override_options': ['optimization=s'],
  'dependencies': [nntrainer_dep, ml_common_dep],
}
if joins_objects
  separate = static_library('ccapi_sources', ccapi_sources,
    cpp_pch: '../../pch/standard.h',
    pic: true,
    build_by_default: false,
    kwargs: ccapi_settings,
  ).extract_all_objects(recursive: false)
  ccapi_sources = custom_target(input: separate, output: 'ccapi.o', command: join_command)
endif
ccapi_library = library('ccapi-nntrainer', ccapi_sources,
  link_language: 'cpp',
  link_args: [lean_link_args, '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  link_depends: 'exports.map',
  install: true,
  install_rpath: library_rpath,
  kwargs: ccapi_settings,
)
install_headers(
  'include/common.h',
  'include/dataset.h',
  'include/layer.h',
  'include/model.h',
  'include/nntrainer-api-common.h',
  'include/optimizer.h',
  subdir: 'nntrainer',
)
pkgconfig.generate(
  name: 'ccapi-ml-training',
  description: 'The C++ API of nntrainer',
  subdirs: api_subdirs,
  requires: ['nntrainer', ml_common_requires],
  libraries: ['-L${libdir}', '-lccapi-nntrainer'],
)
ccapi_dep = declare_dependency(link_with: ccapi_library,
  include_directories: ccapi_include,
  dependencies: [nntrainer_dep, ml_common_dep],
)
meson.override_dependency('ccapi-ml-training', ccapi_dep)
