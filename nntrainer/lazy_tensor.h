#pragma once

// Chains and expressions, under the name that programs written for NNTrainer include.
#include "lazy/chain.h"
#include "lazy/expression.h"
