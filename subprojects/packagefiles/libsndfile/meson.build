project('libsndfile', 'c', version: '1.2.0', license: 'LGPL-2.1-or-later',
  default_options: ['werror=false', 'warning_level=0'],
)

# Without FLAC, Ogg and MP3, whose five libraries are four times its size.
settings = {
  'CPU_IS_BIG_ENDIAN': 0, 'CPU_IS_LITTLE_ENDIAN': 1, 'CPU_CLIPS_NEGATIVE': 0, 'CPU_CLIPS_POSITIVE': 0,
  'ENABLE_EXPERIMENTAL_CODE': 0, 'OS_IS_WIN32': 0, 'USE_WINDOWS_API': 0, 'COMPILER_IS_GCC': 1,
  'PACKAGE_NAME': '"libsndfile"', 'PACKAGE_VERSION': '"@0@"'.format(meson.project_version()),
}
foreach name : [
  'DECL_S_IRGRP', 'FSYNC', 'FTRUNCATE', 'GETTIMEOFDAY', 'GMTIME_R', 'INTTYPES_H', 'LRINT', 'LRINTF', 'SSIZE_T',
  'STDBOOL_H', 'STDINT_H', 'SYS_TIME_H', 'SYS_TYPES_H', 'UNISTD_H',
]
  settings += {'HAVE_' + name: 1}
endforeach
configure_file(output: 'config.h', configuration: settings)

sources = []
foreach name : [
  'common', 'file_io', 'command', 'pcm', 'ulaw', 'alaw', 'float32', 'double64', 'ima_adpcm', 'ms_adpcm',
  'gsm610', 'dwvw', 'vox_adpcm', 'interleave', 'strings', 'dither', 'cart', 'broadcast', 'audio_detect',
  'ima_oki_adpcm', 'alac', 'chunk', 'ogg', 'chanmap', 'id3', 'sndfile', 'aiff', 'au', 'avr', 'caf', 'dwd',
  'flac', 'g72x', 'htk', 'ircam', 'macos', 'mat4', 'mat5', 'nist', 'paf', 'pvf', 'raw', 'rx2', 'sd2', 'sds',
  'svx', 'txw', 'voc', 'wve', 'w64', 'wavlike', 'wav', 'xi', 'mpc2k', 'rf64', 'ogg_vorbis', 'ogg_speex',
  'ogg_pcm', 'ogg_opus', 'ogg_vcomment', 'nms_adpcm', 'mpeg', 'mpeg_decode', 'mpeg_l3_encode', 'GSM610/add',
  'GSM610/code', 'GSM610/decode', 'GSM610/gsm_create', 'GSM610/gsm_decode', 'GSM610/gsm_destroy',
  'GSM610/gsm_encode', 'GSM610/gsm_option', 'GSM610/long_term', 'GSM610/lpc', 'GSM610/preprocess',
  'GSM610/rpe', 'GSM610/short_term', 'GSM610/table', 'G72x/g721', 'G72x/g723_16', 'G72x/g723_24',
  'G72x/g723_40', 'G72x/g72x', 'ALAC/ALACBitUtilities', 'ALAC/ag_dec', 'ALAC/ag_enc', 'ALAC/dp_dec',
  'ALAC/dp_enc', 'ALAC/matrix_dec', 'ALAC/matrix_enc', 'ALAC/alac_decoder', 'ALAC/alac_encoder',
]
  sources += 'src' / name + '.c'
endforeach
library = static_library('sndfile', sources, include_directories: ['include', 'src'])
meson.override_dependency('sndfile', declare_dependency(link_with: library, include_directories: 'include'))
