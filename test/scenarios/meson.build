# scripts/test-scenarios builds and runs it.
executable('runner', 'runner.cpp',
  override_options: ['optimization=0'],
  dependencies: ccapi_dep,
  build_by_default: false,
)
