# An application that has nntrainer as a subproject. scripts/test-from-source puts it together.
project('application', 'c', 'cpp', default_options: ['c_std=c99', 'cpp_std=c++20'])

subproject('nntrainer', default_options: ['tool=false'])
executable('c_app', 'train.c', dependencies: dependency('capi-ml-training'))
executable('cpp_app', 'train.cpp', dependencies: dependency('ccapi-ml-training'))
