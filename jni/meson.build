# The NDK has jni.h in its sysroot, and a JDK has it beside its programs.
jdk_includes = []
if host_machine.system() != 'android'
  jdk = run_command('sh', '-c', 'dirname "$(dirname "$(readlink -f "$0")")"',
    find_program('javac', native: true).full_path(),
    check: true,
  ).stdout().strip()
  jdk_includes = include_directories(jdk / 'include', jdk / 'include/linux', is_system: true)
endif

shared_library('nntrainer_jni', 'log.cpp', 'native.cpp', 'samples.cpp',
  include_directories: jdk_includes,
  link_args: [lean_link_args, '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  link_depends: 'exports.map',
  link_with: get_option('own_libcxx') ? core_library : [],
  override_options: ['optimization=s'],
  dependencies: capi_dep,
  install: true,
  install_rpath: library_rpath,
)
