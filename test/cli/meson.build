test('cli', find_program('pytest-3', 'pytest'),
  args: ['-q', '-p', 'no:cacheprovider', meson.current_source_dir()],
  env: {
    'NNTRAINER': tool.full_path(),
    'NNTRAINER_SANITIZED': get_option('b_sanitize') == 'none' ? '' : '1',
    'PYTHONDONTWRITEBYTECODE': '1',
  },
  depends: [tool, optional_libraries],
  timeout: 1800,
)
