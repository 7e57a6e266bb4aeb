tool = executable('nntrainer',
  files(
    'arena_plot.cpp',
    'bench.cpp',
    'check.cpp',
    'command.cpp',
    'main.cpp',
    'output.cpp',
  ),
  cpp_args: '-DNNTRAINER_VERSION="@0@"'.format(meson.project_version()),
  # The tool only parses and prints, so its size matters and its speed does not.
  override_options: ['optimization=s'],
  dependencies: [nntrainer_dep, dependency('CLI11', include_type: 'system')],
  install: true,
  install_rpath: tool_rpath,
)
