#include "kernels/elementwise/formula.h"

#include <algorithm>

#include "base/error.h"

namespace nntrainer::kernels {
namespace {

void check_kind(Function function, DType dtype) {
  const Takes takes = traits(function).takes;
  const auto refuse = [&](std::string_view wanted) {
    throw invalid(function_name(function), " needs ", wanted, ", but got ", dtype,
                  "; cast it first");
  };
  if (takes == Takes::kFloats && !is_float(dtype)) refuse("floats");
  if (takes == Takes::kNumbers && dtype == DType::kBool) refuse("numbers");
  if (takes == Takes::kBooleans && dtype != DType::kBool) refuse("booleans");
}

DType result_of(Function function, DType a, DType b, DType c) {
  if (function == Function::kWhere) {
    if (a != DType::kBool) throw invalid("where needs a bool condition, but got ", a);
    a = b;
  }
  if (a != b || a != c) {
    throw invalid(function_name(function), " got the types ", a, " and ", a != b ? b : c,
                  "; cast one to the other");
  }
  check_kind(function, a);
  return traits(function).gives == Gives::kBool ? DType::kBool : a;
}

}  // namespace

Formula::Formula(std::span<const DType> inputs)
    : inputs_(static_cast<int>(inputs.size())), values_(inputs_) {
  ensure(inputs_ <= kMaxInputs, "a formula's inputs fit");
  std::copy(inputs.begin(), inputs.end(), dtypes_.begin());
}

Formula::Formula(Function function, std::span<const DType> inputs, DType cast_to)
    : Formula(inputs) {
  if (const int arity = traits(function).arity; inputs_ != arity) {
    throw invalid(function_name(function), " takes ", arity, " operands, not ", inputs_);
  }
  Term term{function, {}};
  for (int k = 0; k < 3; ++k) term.operands[k] = std::min(k, inputs_ - 1);
  add(term, cast_to);
}

int Formula::apply(Function function, int a, int b) {
  const auto last = static_cast<uint8_t>(b);
  return add({function, {static_cast<uint8_t>(a), last, last}}, {});
}

int Formula::append(const Formula& other, std::span<const int> operands) {
  const int shift = values_ - other.inputs_;
  for (Term term : other.terms()) {
    for (uint8_t& x : term.operands) x = x < other.inputs_ ? operands[x] : x + shift;
    add(term, other.dtype(values_ - shift));
  }
  return values_ - 1;
}

int Formula::add(const Term& term, DType cast_to) {
  ensure(values_ - inputs_ < kMaxTerms, "a formula's terms fit");
  const auto [a, b, c] = term.operands;
  dtypes_[values_] = traits(term.function).gives == Gives::kAsked
                         ? cast_to
                         : result_of(term.function, dtype(a), dtype(b), dtype(c));
  terms_[values_ - inputs_] = term;
  return values_++;
}

int Formula::cost() const {
  int total = 0;
  for (const Term& term : terms()) total += traits(term.function).cost;
  return total;
}

bool Formula::can_fail() const {
  for (int value = inputs_; value < values_; ++value) {
    const auto& [function, operands] = terms_[value - inputs_];
    if (is_integer(dtype(value)) && (function == Function::kDivide || function == Function::kPow ||
                                     is_float(dtype(operands[0])))) {
      return true;
    }
  }
  return false;
}

}  // namespace nntrainer::kernels
