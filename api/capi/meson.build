if get_option('tizen')
  platform_source = 'platform_tizen.cpp'
  platform_deps = [dependency('capi-system-info'), dependency('dlog')]
else
  platform_source = 'platform_plain.cpp'
  platform_deps = []
endif

capi_include = include_directories('include')
capi_exports = '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'
capi_sources = ml_common_sources + files('extensions.cpp', 'guard.cpp', 'handles.cpp', 'language.cpp',
  'model.cpp', 'parts.cpp', 'results.cpp', 'samples.cpp', platform_source)
capi_settings = ccapi_settings + {
  'include_directories': capi_include,
  'dependencies': [ccapi_dep, platform_deps],
}
if joins_objects
  separate = static_library('capi_sources', capi_sources,
    cpp_pch: '../../pch/standard.h',
    pic: true,
    build_by_default: false,
    kwargs: capi_settings,
  ).extract_all_objects(recursive: false)
  capi_sources = custom_target(input: separate, output: 'capi.o', command: join_command)
endif
capi_library = library('capi-nntrainer', capi_sources,
  link_language: 'cpp',
  link_args: [lean_link_args, capi_exports],
  link_depends: 'exports.map',
  install: true,
  install_rpath: library_rpath,
  kwargs: capi_settings,
)
install_headers('include/nntrainer.h', 'include/nntrainer-extensions.h', subdir: 'nntrainer')
static_needs = ['-lccapi-nntrainer', '-lnntrainer', '-lstdc++', '-lm', static_libraries, platform_deps]
# By name, because requiring the C++ libraries would give their -std=c++20 to a C compiler.
pkgconfig.generate(
  name: 'capi-ml-training',
  description: 'The Tizen ML Training API and the extensions of nntrainer',
  subdirs: api_subdirs,
  requires: ml_common_requires,
  libraries: ['-L${libdir}', '-lcapi-nntrainer', app_link_args],
  libraries_private: static_needs,
)
capi_dep = declare_dependency(link_with: capi_library,
  include_directories: [capi_include, ccapi_include],
  dependencies: ml_common_dep,
)
meson.override_dependency('capi-ml-training', capi_dep)
