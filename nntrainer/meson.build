# A folder includes only the folders above it. Those marked false only build graphs and read
# files, so they are compiled for size, which halves them.
folders = [
  ['base', true],
  ['kernels', true],
  ['tensor', true],
  ['graph', false],
  ['ops', false],
  ['compiler', true],
  ['runtime', true],
  ['lazy', false],
  ['layers', false],
  ['optimizers', false],
  ['data', false],
  ['formats', false],
  ['compat', false],
  ['import', false],
  ['model', false],
]
fast_sources = []
small_sources = []
foreach folder : folders
  core_sources = []
  subdir(folder[0])
  if folder[1]
    fast_sources += core_sources
  else
    small_sources += core_sources
  endif
endforeach

core_libraries = [threads_dep, highway_dep, iniparser_dep, openblas_dep, dependency('dl')]
core_libraries += data_dependencies
core_dependencies = core_libraries + [protozero_dep]
foreach header_only : ['nlohmann_json', 'libxxhash']
  core_dependencies += dependency(header_only, include_type: 'system').partial_dependency(
    compile_args: true,
    includes: true,
  )
endforeach
core_include = include_directories('.')
core_args = cpp.get_supported_arguments('-fno-semantic-interposition', '-fvisibility-inlines-hidden')

small_part = static_library('small_part', small_sources,
  include_directories: core_include,
  cpp_args: core_args + (get_option('optimization') in ['0', 'g', '1'] ? [] : ['-Os']),
  cpp_pch: '../pch/standard.h',
  dependencies: core_dependencies,
  pic: true,
  build_by_default: false,
)
core_library = library('nntrainer', fast_sources,
  objects: small_part.extract_all_objects(recursive: false),
  include_directories: core_include,
  cpp_args: core_args,
  cpp_pch: '../pch/standard.h',
  # For size: calls inside the library need no table, and others' templates no symbol.
  link_args: [
    '-Wl,-Bsymbolic-functions,--gc-sections',
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  ],
  link_depends: 'exports.map',
  dependencies: core_dependencies,
  install: true,
)
nntrainer_dep = declare_dependency(link_with: core_library, include_directories: core_include)
