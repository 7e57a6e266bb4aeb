core_sources = []
# A folder includes only the folders above it.
subdir('base')
subdir('kernels')
subdir('tensor')
subdir('graph')
subdir('ops')
subdir('compiler')
subdir('runtime')
subdir('lazy')
subdir('layers')
subdir('optimizers')
subdir('data')
subdir('formats')
subdir('onnx')
subdir('model')

core_libraries = [threads_dep, highway_dep, iniparser_dep, openblas_dep, dependency('dl')]
core_libraries += data_dependencies
core_include = include_directories('.')
core_library = library('nntrainer', core_sources,
  include_directories: core_include,
  cpp_args: cpp.get_supported_arguments('-fno-semantic-interposition'),
  dependencies: [
    core_libraries,
    dependency('nlohmann_json', include_type: 'system').partial_dependency(compile_args: true, includes: true),
    protozero_dep,
    # Compiled in from its header.
    dependency('libxxhash', include_type: 'system').partial_dependency(compile_args: true, includes: true),
  ],
  install: true,
)
nntrainer_dep = declare_dependency(link_with: core_library, include_directories: core_include)
