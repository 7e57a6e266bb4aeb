# A folder includes only the folders above it. Those marked false only build graphs and read
# files, so they are compiled for size, which halves them.
folders = [
  ['base', true],
  ['kernels', true],
  ['tensor', true],
  ['graph', false],
  ['ops', false],
  ['compiler', false],
  ['runtime', true],
  ['lazy', false],
  ['layers', false],
  ['optimizers', false],
  ['data', false],
  ['formats', false],
  ['compat', false],
  ['model', false],
  ['app', false],
  ['inference', false],
  ['precision', false],
  ['classes', false],
  ['spectrogram', false],
  ['import', false],
  ['text', false],
  ['language', false],
]
fast_sources = []
small_sources = []
optional = {}  # by the name of a library and of its option: what it needs, its sources and any fast ones
foreach folder : folders
  core_sources = []
  subdir(folder[0])
  if folder[1]
    fast_sources += core_sources
  else
    small_sources += core_sources
  endif
endforeach

# What a static link needs. OpenBLAS is not among them, since it is loaded on first use.
core_libraries = [threads_dep, highway_dep, iniparser_dep, dependency('dl')]
core_dependencies = core_libraries + [openblas_dep]
foreach header_only : ['nlohmann_json', 'libxxhash']
  core_dependencies += dependency(header_only, include_type: 'system').partial_dependency(
    compile_args: true,
    includes: true,
  )
endforeach
core_include = include_directories('.')
core_args = cpp.get_supported_arguments(
  '-fno-semantic-interposition',
  '-fvisibility-inlines-hidden',
  '-fomit-frame-pointer',  # kept on Arm by default, though the unwinding tables serve for it
)

# g++ would keep a private copy of a shared template in each file that it can specialise it for.
lean_args = cpp.get_supported_arguments('-fno-ipa-sra', '-fno-ipa-cp', '-fno-partial-inlining')
size_args = get_option('optimization') in ['0', 'g', '1'] ? [] : ['-Os', lean_args]
# g++ compiles the core's small sources as a whole, which saves a tenth of them. The result is one
# ordinary object, so whoever links the archive needs neither that compiler nor its options.
joins_objects = (cpp.get_id() == 'gcc' and size_args != [] and not get_option('b_lto')
  and get_option('b_sanitize') == 'none')
join_command = [
  cpp.cmd_array(), get_option('cpp_args'), '-r', '-nostdlib', '-fPIC', '-Os', '-Wno-psabi',
  '-flto', '-flto-partition=one',  # g++ 12 can crash as it shares code out among several
  '-flinker-output=nolto-rel', '-ffunction-sections', '-fdata-sections',
  '@INPUT@', '-o', '@OUTPUT@',
]
# For size: calls inside a library need no table, and others' templates no symbol.
lean_link_args = '-Wl,-O1,-Bsymbolic-functions,--gc-sections'
link_settings = {
  'link_args': [
    lean_link_args,
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  ],
  'link_depends': files('exports.map'),
  'install': true,
}

# Each part is compiled once, for the shared libraries and for the static one.
parts = {
  'core': {'sources': small_sources, 'fast_sources': fast_sources, 'needs': []},
}
enabled = []
foreach name, part : optional
  found = not get_option(name).disabled()
  foreach needed : part['needs']
    found = found and needed.found()
  endforeach
  if found
    enabled += name
    parts += {name: part}
    core_libraries += part['needs']
  endif
endforeach
joined_core = []
objects = {}
all_objects = []
foreach name, part : parts
  compiled = []
  # The small ones go first, since the linker keeps the first copy of a template.
  foreach kind : ['sources', 'fast_sources']
    if kind in part
      joins = joins_objects and name == 'core' and kind == 'sources'
      separate = static_library(name + '_' + kind, part[kind],
        include_directories: core_include,
        cpp_args: [core_args, kind == 'sources' ? size_args : [], joins ? '-flto' : []],
        cpp_pch: '../pch/standard.h',
        dependencies: core_dependencies + part['needs'],
        pic: true,
        build_by_default: false,
      ).extract_all_objects(recursive: false)
      if joins
        joined_core = custom_target(input: separate, output: 'core.o', command: join_command)
      else
        compiled += separate
      endif
    endif
  endforeach
  objects += {name: compiled}
  all_objects += compiled
endforeach

# The headers that the docs name and the C++ API's headers include, with what those include.
documented = [
  'tensor.h', 'tensor_dim.h', 'lazy_tensor.h', 'graph/dim.h',
  'layers/registry.h', 'formats/ini.h', 'model/model.h',
  'data/samples/dataset.h', 'model/samples.h', 'model/training/fit_options.h',
]
foreach family : [
  'attention', 'batch_norm', 'cell', 'convolution', 'custom', 'elementwise', 'gather', 'guard',
  'integer', 'layer_norm', 'matmul', 'pooling', 'quantized', 'random', 'recurrent', 'reduce',
  'rotary', 'running_sum', 'shape', 'softmax', 'statistics', 'window',
]
  documented += 'ops' / family + '.h'
endforeach
installed_headers = run_command('../scripts/list-headers', meson.current_source_dir(), documented,
  check: true,
).stdout().split()
foreach header : installed_headers
  install_headers(header, subdir: import('fs').parent('nntrainer' / header))
endforeach

# Where the core is joined for size, it also exports only what the code outside it names.
core_link_settings = link_settings
if joins_objects
  users = files(installed_headers)
  foreach name, part : optional
    users += [part['sources'], part.get('fast_sources', [])]
  endforeach
  foreach folder : ['api', 'benchmarks', 'cli', 'examples', 'test']
    users += meson.project_source_root() / folder
  endforeach
  exports = custom_target(
    input: [joined_core, objects['core']],
    output: 'core-exports.map',
    command: [find_program('../scripts/list_private_symbols.py'), '@OUTPUT@', users, '--', '@INPUT@'],
    build_always_stale: true,
  )
  core_link_settings += {
    'link_args': [lean_link_args, '-Wl,--version-script=' + exports.full_path()],
    'link_depends': exports,
  }
endif

# Exceptions cross our libraries, so they share one C++ runtime. With it inside the core, an app gets
# no second libc++_shared.so, and the libraries that it links to show none of its symbols.
if get_option('own_libcxx')
  core_link_settings += {
    'link_args': [
      lean_link_args,
      '-Wl,--whole-archive,-l:libc++.a,--no-whole-archive',
      '-Wl,--version-script=' + meson.current_source_dir() / 'exports_with_libcxx.map',
    ],
    'link_depends': files('exports_with_libcxx.map'),
  }
endif

# An archive cannot load parts that need the core too, so it holds all that are enabled.
optional_libraries = []
if get_option('default_library') != 'shared'
  each = ''
  foreach name : enabled
    each += ' each(@0@)'.format(name)
  endforeach
  core_library = static_library('nntrainer', 'base/system/optional_library_static.cpp',
    joined_core,
    objects: all_objects,
    include_directories: core_include,
    cpp_args: '-DNNTRAINER_FOR_EACH_LIBRARY(each)=' + each,
    dependencies: [core_libraries, openblas_dep],
    install: true,
  )
endif
if get_option('default_library') != 'static'
  core_library = shared_library('nntrainer', 'base/system/optional_library_shared.cpp',
    joined_core,
    objects: objects['core'],
    include_directories: core_include,
    cpp_args: core_args + size_args,
    dependencies: core_dependencies,
    kwargs: core_link_settings,
  )
  foreach name : enabled
    optional_libraries += shared_library('nntrainer-' + name,
      objects: objects[name],
      link_with: core_library,
      dependencies: parts[name]['needs'] + ('fast_sources' in parts[name] ? [highway_dep] : []),
      install_rpath: library_rpath,
      kwargs: link_settings,
    )
  endforeach
endif
nntrainer_dep = declare_dependency(link_with: core_library, include_directories: core_include)
