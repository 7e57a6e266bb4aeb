core_sources += files(
  'activation.cpp',
  'fully_connected.cpp',
  'input.cpp',
  'layer.cpp',
  'loss.cpp',
  'network.cpp',
  'parameter.cpp',
  'registry.cpp',
  'wiring.cpp',
)
