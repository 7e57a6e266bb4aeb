python = import('python').find_installation(pure: false)

python.install_sources(
  'nntrainer/__init__.py',
  'nntrainer/_native.py',
  'nntrainer/_samples.py',
  'nntrainer/files.py',
  'nntrainer/flower.py',
  'nntrainer/model.py',
  'nntrainer/results.py',
  'nntrainer/py.typed',
  subdir: 'nntrainer',
)

# All three libraries in one file, which exports the C API alone. It has its own C++ runtime, since
# that of the interpreter's environment may be older.
shared_library('capi-nntrainer',
  link_whole: capi_library,
  link_args: [capi_exports, '-static-libstdc++'],
  install: true,
  install_dir: python.get_install_dir() / 'nntrainer',
  install_tag: 'python-runtime',
)
