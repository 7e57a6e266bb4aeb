pkgconfig = import('pkgconfig')

static_libraries = []
foreach needed : core_libraries
  # A subproject's code is already inside our archive.
  if needed.type_name() != 'internal'
    static_libraries += needed
  endif
endforeach
# By name, since the library itself would bring the packages of which only headers were used.
pkgconfig.generate(
  name: 'nntrainer',
  description: 'Tensors and the training runtime',
  subdirs: 'nntrainer',
  # In this form it yields to the application's own -std, wherever that stands.
  extra_cflags: '-Wp,-std=c++20',
  libraries: ['-L${libdir}', '-lnntrainer', app_link_args],
  libraries_private: static_libraries,
)
meson.override_dependency('nntrainer', nntrainer_dep)

# Applications pass these handles to Tizen's inference API too, so the platform's library goes first.
ml_common_dep = dependency('capi-ml-common', required: get_option('tizen'))
if ml_common_dep.found()
  ml_common_sources = []
  ml_common_requires = ['capi-ml-common']
  api_subdirs = ['nntrainer']
else
  ml_common_dep = declare_dependency(include_directories: 'ml-api-common')
  ml_common_sources = files('ml-api-common/tensors.cpp')
  ml_common_requires = []
  api_subdirs = ['nntrainer', 'nntrainer/ml-api-common']
  install_headers('ml-api-common/ml-api-common.h', subdir: 'nntrainer/ml-api-common')
endif

version_argument = '-DNNTRAINER_VERSION="@0@"'.format(meson.project_version())
subdir('ccapi')
subdir('capi')
