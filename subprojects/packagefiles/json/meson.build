project('json', version: '3.11.2', license: 'MIT')

meson.override_dependency('nlohmann_json', declare_dependency(include_directories: 'include'))
