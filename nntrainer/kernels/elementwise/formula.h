#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/dtype.h"
#include "kernels/elementwise/function.h"

namespace nntrainer::kernels {

/// A small straight-line program over single elements. Its values are numbered: first the inputs,
/// then the terms, of which the last is the result. It lives inline, so making one never allocates.
class Formula {
 public:
  static constexpr int kMaxInputs = 16;
  static constexpr int kMaxTerms = 32;

  struct Term {
    Function function;
    std::array<uint8_t, 3> operands;  // the last is repeated where the function takes fewer
  };

  explicit Formula(std::span<const DType> inputs);
  /// One function of all the inputs. Only a cast looks at `cast_to`.
  Formula(Function function, std::span<const DType> inputs, DType cast_to = DType::kF32);

  // These add terms and return the number of the last.
  /// Throws if the types do not suit the function: nothing is promoted.
  int apply(Function function, int a, int b);
  /// The terms of `other`, reading the values `operands` as its inputs.
  int append(const Formula& other, std::span<const int> operands);

  int inputs() const { return inputs_; }
  std::span<const Term> terms() const { return std::span(terms_).first(values_ - inputs_); }
  DType dtype(int value) const { return dtypes_[value]; }
  DType result_dtype() const { return dtypes_[values_ - 1]; }

  /// The time for one element, roughly, in additions.
  int cost() const;
  /// Whether some data has no result: an integer divided by zero, or NaN cast to an integer.
  bool can_fail() const;

 private:
  int add(const Term& term, DType cast_to);

  std::array<DType, kMaxInputs + kMaxTerms> dtypes_{};
  std::array<Term, kMaxTerms> terms_{};
  int inputs_;
  int values_;
};

}  // namespace nntrainer::kernels
