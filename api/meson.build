pkgconfig = import('pkgconfig')

# Every header of the core is installed, except those that only kernels include.
not_installed = run_command('sh', '-c',
  'cd "$0" && find * -type f ! -name "*.h" -o -name "*-inl.h"',
  meson.project_source_root() / 'nntrainer',
  check: true,
).stdout().split()
install_subdir('..' / 'nntrainer', install_dir: get_option('includedir'),
  exclude_files: not_installed,
  install_tag: 'devel',
)
install_headers('include/tensor.h', subdir: 'nntrainer')
pkgconfig.generate(core_library,
  description: 'Tensors and the training runtime',
  subdirs: 'nntrainer',
  libraries: app_link_args,
)
core_dep = declare_dependency(dependencies: nntrainer_dep, include_directories: 'include')
meson.override_dependency('nntrainer', core_dep)
