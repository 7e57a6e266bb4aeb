#pragma once

// TensorDim, under the name that programs written for NNTrainer include.
#include "tensor/tensor_dim.h"
