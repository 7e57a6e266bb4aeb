core_sources += files(
  'activation.cpp',
  'convolution.cpp',
  'fully_connected.cpp',
  'input.cpp',
  'layer.cpp',
  'loss.cpp',
  'network.cpp',
  'padding.cpp',
  'parameter.cpp',
  'registry.cpp',
  'wiring.cpp',
)
