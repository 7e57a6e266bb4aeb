pkgconfig = import('pkgconfig')

static_libraries = []
foreach needed : core_libraries
  # A subproject's code is already inside our archive.
  if needed.type_name() != 'internal'
    static_libraries += needed
  endif
endforeach
pkgconfig.generate(core_library,
  description: 'Tensors and the training runtime',
  subdirs: 'nntrainer',
  extra_cflags: '-std=c++20',
  libraries: app_link_args,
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
