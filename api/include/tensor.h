#pragma once

// The name under which programs written for NNTrainer include nntrainer::Tensor.
#include "tensor/tensor.h"
