#pragma once

// Chains and expressions, under the name that programs written for NNTrainer include.
#include "compat/chain.h"
#include "lazy/expression.h"
