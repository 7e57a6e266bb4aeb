project('nntrainer', 'cpp',
  version: '1.0.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0.0',
  default_options: [
    'cpp_std=c++20',
    'debug=false',
    'default_library=both',
    'optimization=2',
    'warning_level=2',
  ],
)

cpp = meson.get_compiler('cpp')

# SVE vectors have no size, so they cannot form register tiles. SSSE3 adds nothing over SSE4.
add_project_arguments(
  '-DHWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)',
  # Fused multiply-adds happen only where a kernel asks for one, so fusion changes no bits.
  '-ffp-contract=off',
  # Lets a plain loop ask to be vectorised. It needs no OpenMP library.
  '-fopenmp-simd',
  language: 'cpp',
)

if cpp.get_id() == 'clang'
  # libstdc++ 12's own stable_sort calls a function that it marks as deprecated.
  add_project_arguments('-Wno-deprecated-declarations', language: 'cpp')
  # A loop that asks to be vectorised is not, under a sanitizer.
  add_project_arguments('-Wno-pass-failed', language: 'cpp')
endif

if cpp.get_id() == 'gcc' and host_machine.cpu_family() in ['aarch64', 'arm']
  # Scheduling before register allocation hoists so many loads that register tiles spill.
  add_project_arguments('-fno-schedule-insns', language: 'cpp')
  # For size. Loops keep their own alignment.
  add_project_arguments('-falign-functions=4', language: 'cpp')
endif

if get_option('own_libcxx')
  add_project_link_arguments('-nostdlib++', language: 'cpp')
endif

# Meson builds what the system lacks from the archives that subprojects/ names, except OpenBLAS.
threads_dep = dependency('threads')
highway_dep = dependency('libhwy', include_type: 'system')
# Debian's 4.1 has no pkg-config file. It reads only files, where 4.2 reads memory too.
iniparser_dep = cpp.find_library('iniparser', required: false)
if not iniparser_dep.found() or 'iniparser' in get_option('force_fallback_for')
  iniparser_dep = dependency('iniparser', version: '>= 4.2', include_type: 'system')
endif
openblas_dep = dependency('openblas', include_type: 'system')

# Outside /usr the loader does not know the prefix, so each binary says where its libraries are.
library_rpath = ''
tool_rpath = ''
app_link_args = []
if get_option('prefix') != '/usr' and host_machine.system() != 'android'
  library_rpath = '$ORIGIN'
  tool_rpath = '$ORIGIN' / '..' / get_option('libdir')
  app_link_args = ['-Wl,-rpath,${libdir}']
endif

subdir('nntrainer')
subdir('api')
if get_option('jni')
  subdir('jni')
endif
if get_option('python')
  subdir('python')
endif
if get_option('tool')
  subdir('cli')
  install_man('docs/reference/nntrainer.1')
endif
if get_option('tests')
  subdir('test')
endif
if get_option('tool') and get_option('jni')
  subdir('test/scenarios')
endif
if get_option('benchmarks')
  subdir('benchmarks/cpp')
endif
