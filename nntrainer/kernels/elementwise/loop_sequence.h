#pragma once

#include <array>
#include <span>

#include "kernels/elementwise/element_loops.h"

namespace nntrainer::kernels {

/// A formula as the loops to run on each block of elements, with packing and unpacking spelt out.
/// Registers are numbered like the formula's values: its inputs, then the result of each step. The
/// last step gives the output, and the others write to buffers, which they share where they can.
class LoopSequence {
 public:
  static constexpr int kMaxSteps = Formula::kMaxInputs + 3 * Formula::kMaxTerms;
  static constexpr int kMaxRegisters = Formula::kMaxInputs + kMaxSteps;

  struct Step {
    ElementLoop loop;
    std::array<uint8_t, 3> operands;
    uint8_t buffer;
    Function function;  // of the term that it serves
  };

  explicit LoopSequence(const Formula& formula);

  std::span<const Step> steps() const { return std::span(steps_).first(size_); }
  int buffers() const { return buffers_; }
  /// The bytes of the largest element in any register.
  int64_t widest() const { return widest_; }

 private:
  int add_step(ElementLoop loop, Function function, const std::array<int, 3>& operands);
  void assign_buffers();

  std::array<Step, kMaxSteps> steps_;
  int inputs_;
  int size_ = 0;
  int buffers_ = 0;
  int64_t widest_ = sizeof(float);
};

}  // namespace nntrainer::kernels
