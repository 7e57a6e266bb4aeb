#pragma once

#include <cstdint>

#include "kernels/operands/workspace.h"

namespace nntrainer::kernels {

struct NarrowProducts;

/// Gates are blocks of columns in PyTorch's order.
enum class Cell : uint8_t {
  kRnn,
  kLstm,            // input, forget, candidate, output
  kGru,             // reset, update, candidate; the reset follows the product with the state
  kGruResetBefore,  // the same gates; the reset scales the state before that product
};

constexpr int gate_count(Cell cell) {
  if (cell == Cell::kRnn) return 1;
  return cell == Cell::kLstm ? 4 : 3;
}

/// Activations whose slope follows from their output.
enum class Squash : uint8_t { kTanh, kSigmoid, kRelu };

/// A cell run over a whole sequence from a state of zeros. The input's share of the gates does not
/// depend on the state, so the caller makes it for all steps with one product.
struct Recurrence {
  Cell cell;
  Squash state_squash, gate_squash;
  bool reverse;  // from the last step to the first
  int64_t steps, samples, units;
  const NarrowProducts* narrow = nullptr;  // as in Gemm
};

/// Sequences are [steps, samples, columns], so that each step is one dense matrix.
struct RecurrentOperands {
  const float* weight;  // [units, gates * units]
  const float* mask;    // multiplies each new state; may be null
  /// The input's share on entry, and the gates after the forward pass. The backward pass turns
  /// them into the gradient of the input's share.
  float* gates;
  float* hidden;
  /// What else the backward pass needs. kLstm: the cell state. kGruResetBefore: the reset state.
  /// kGru: the state's share of the candidate, which the backward pass turns into its gradient.
  float* memory;
};

ScratchSize recurrent_scratch(const Recurrence& shape);
/// `candidate_bias` is added to the state's share of the candidate, for kGru only.
/// `last` gets a copy of the final state.
void recurrent(const Recurrence& shape, const RecurrentOperands& operands,
               const float* candidate_bias, float* last, const Workspace& workspace);

/// Any of them may be null.
struct RecurrentGradients {
  const float* hidden;
  const float* last;
  float* weight;
};

ScratchSize recurrent_gradient_scratch(const Recurrence& shape);
void recurrent_gradient(const Recurrence& shape, const RecurrentOperands& operands,
                        const RecurrentGradients& gradients, const Workspace& workspace);

}  // namespace nntrainer::kernels
