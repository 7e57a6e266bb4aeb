python = import('python').find_installation(pure: false)

python.install_sources(
  'nntrainer/__init__.py',
  'nntrainer/_native.py',
  'nntrainer/_samples.py',
  'nntrainer/flower.py',
  'nntrainer/model.py',
  'nntrainer/py.typed',
  subdir: 'nntrainer',
)

# All three libraries in one file, which exports the C API alone.
shared_library('capi-nntrainer',
  link_whole: capi_library,
  link_args: capi_exports,
  install: true,
  install_dir: python.get_install_dir() / 'nntrainer',
  install_tag: 'python-runtime',
)
