optional += {'spectrogram': {
  'needs': [dependency('kissfft-float', include_type: 'system', required: get_option('spectrogram'))],
  'sources': files('library.cpp'),
  'fast_sources': files('power_spectrum.cpp'),
}}
