# Apart from the other tests, so that only these see the APIs' headers and Tizen's stand-ins.
api_tests = static_library('api_tests',
  files(
    '../../api/capi/platform_tizen.cpp',
    'capi_test.cpp',
    'ccapi_test.cpp',
    'extensions_test.cpp',
    'guest_test.cpp',
    'language_test.cpp',
    'ml_api_common_test.cpp',
    'safety_test.cpp',
    'tizen/stubs.cpp',
    'tizen_test.cpp',
  ),
  include_directories: ['..', '../../api/capi', 'tizen'],
  cpp_pch: '../../pch/tests.h',
  override_options: ['optimization=0'],
  dependencies: [capi_dep, ccapi_dep, dependency('gtest', include_type: 'system')],
)

# scripts/test-install runs it. This gives it a compile command for the linter.
executable('cpp_example', '../../examples/cpp/train.cpp',
  dependencies: ccapi_dep,
  build_by_default: false,
)
