#pragma once

// Tensor and all that goes with it, under the name that programs written for NNTrainer include.
#include "base/error.h"
#include "formats/tensor_file.h"
#include "lazy_tensor.h"
#include "tensor/tensor.h"
#include "tensor/zip.h"
#include "tensor_dim.h"
