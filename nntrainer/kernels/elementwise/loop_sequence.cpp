#include "kernels/elementwise/loop_sequence.h"

#include <algorithm>

namespace nntrainer::kernels {
namespace {

ElementLoop loop_of(const Formula& formula, const Formula::Term& term, DType result) {
  const DType operand = formula.dtype(term.operands.back());
  if (term.function == Function::kCast) return cast_loop(operand, result);
  return is_integer(operand) ? integer_loop(term.function, operand) : float_loop(term.function);
}

}  // namespace

LoopSequence::LoopSequence(const Formula& formula) : inputs_(formula.inputs()) {
  struct Held {
    int where;
    bool packed;
  };
  std::array<Held, Formula::kMaxInputs + Formula::kMaxTerms> values;
  const auto convert = [&](Held& value, ElementLoop loop) {
    value = {add_step(loop, Function::kCast, {value.where, value.where, value.where}),
             !value.packed};
  };

  int count = 0;
  for (; count < inputs_; ++count) values[count] = {count, is_packed(formula.dtype(count))};
  for (const Formula::Term& term : formula.terms()) {
    std::array<int, 3> operands{};
    for (int k = 0; k < 3; ++k) {
      Held& operand = values[term.operands[k]];
      if (operand.packed) convert(operand, unpack_loop(formula.dtype(term.operands[k])));
      operands[k] = operand.where;
    }
    const DType dtype = formula.dtype(count);
    Held& result = values[count++];
    // Unpacking or packing is all that a cast between floats takes.
    const bool is_done = term.function == Function::kCast && is_float(dtype) &&
                         is_float(formula.dtype(term.operands[0])) &&
                         (is_packed(dtype) || (size_ > 0 && operands[0] == inputs_ + size_ - 1));
    result = {
        is_done ? operands[0] : add_step(loop_of(formula, term, dtype), term.function, operands),
        false};
    // Packing rounds a 16-bit float, so it happens also between terms.
    if (is_packed(dtype) && (dtype != DType::kBool || &term == &formula.terms().back())) {
      convert(result, pack_loop(dtype));
    }
  }
  for (int value = 0; value < count; ++value)
    widest_ = std::max(widest_, size_of(formula.dtype(value)));
  assign_buffers();
}

int LoopSequence::add_step(ElementLoop loop, Function function,
                           const std::array<int, 3>& operands) {
  Step& step = steps_[size_];
  step = {loop, {}, 0, function};
  std::copy(operands.begin(), operands.end(), step.operands.begin());
  return inputs_ + size_++;
}

void LoopSequence::assign_buffers() {
  std::array<uint8_t, kMaxRegisters> last_read{};
  for (int position = 0; position < size_; ++position) {
    for (const uint8_t operand : steps_[position].operands) last_read[operand] = position;
  }
  std::array<uint8_t, kMaxSteps> busy_until{};
  for (int position = 0; position + 1 < size_; ++position) {
    int buffer = 0;
    while (buffer < buffers_ && busy_until[buffer] >= position) ++buffer;
    buffers_ = std::max(buffers_, buffer + 1);
    busy_until[buffer] = last_read[inputs_ + position];
    steps_[position].buffer = buffer;
  }
}

}  // namespace nntrainer::kernels
