#include "graph/dim.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>

#include "base/error.h"

namespace nntrainer {
namespace {

int64_t checked_sum(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw invalid("the size ", a, " + ", b, " is too large");
  return sum;
}

int64_t checked_product(int64_t a, int64_t b) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result))
    throw invalid("the size ", a, " * ", b, " is too large");
  return result;
}

int64_t floor_divide(int64_t a, int64_t b) {
  if (b == 0) throw invalid("the extent ", a, " is divided by zero");
  if (b == -1) return checked_product(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// A symbol, a quotient that does not divide exactly, or a minimum. Its text identifies it.
struct Factor {
  std::string text;
  std::optional<std::pair<Dim, Dim>> operands{};
  bool is_minimum = false;

  bool operator<(const Factor& other) const { return text < other.text; }
  bool operator==(const Factor& other) const { return text == other.text; }

  int64_t bind(const Bindings& bindings) const {
    if (operands) {
      const int64_t a = operands->first.bind(bindings);
      const int64_t b = operands->second.bind(bindings);
      return is_minimum ? std::min(a, b) : floor_divide(a, b);
    }
    for (const auto& [name, value] : bindings) {
      if (name == text) return value;
    }
    throw invalid("an extent depends on ", text, ", but must be fixed here");
  }
};

using Monomial = std::vector<Factor>;  // sorted

std::string bracketed(const Dim& dim) {
  const std::string text = to_string(dim);
  return text.find_first_of("+-*") == std::string::npos ? text : cat("(", text, ")");
}

}  // namespace

struct Dim::Polynomial {
  std::map<Monomial, int64_t> coefficients;  // never 0

  void add(const Monomial& monomial, int64_t coefficient) {
    int64_t& sum = coefficients[monomial];
    sum = checked_sum(sum, coefficient);
    if (sum == 0) coefficients.erase(monomial);
  }

  std::optional<Polynomial> divided_exactly(const Monomial& divisor, int64_t scale) const {
    Polynomial result;
    for (const auto& [monomial, coefficient] : coefficients) {
      const int64_t quotient = floor_divide(coefficient, scale);
      if (checked_product(quotient, scale) != coefficient ||
          !std::includes(monomial.begin(), monomial.end(), divisor.begin(), divisor.end())) {
        return std::nullopt;
      }
      Monomial rest;
      std::set_difference(monomial.begin(), monomial.end(), divisor.begin(), divisor.end(),
                          std::back_inserter(rest));
      result.add(rest, quotient);
    }
    return result;
  }
};

Dim::Dim(Polynomial polynomial) {
  const auto& terms = polynomial.coefficients;
  if (terms.empty()) return;
  if (terms.size() == 1 && terms.begin()->first.empty()) {
    constant_ = terms.begin()->second;
  } else {
    terms_ = std::make_shared<const Polynomial>(std::move(polynomial));
  }
}

Dim::Polynomial Dim::polynomial() const {
  if (terms_ != nullptr) return *terms_;
  Polynomial constant;
  constant.add({}, constant_);
  return constant;
}

Dim Dim::symbol(std::string_view name) {
  Polynomial polynomial;
  polynomial.add({Factor{std::string(name)}}, 1);
  return Dim(std::move(polynomial));
}

Dim Dim::unknown() {
  Dim dim;
  dim.unknown_ = true;
  return dim;
}

bool Dim::depends_on(std::string_view symbol) const {
  if (terms_ == nullptr) return unknown_;
  for (const auto& [monomial, coefficient] : terms_->coefficients) {
    for (const Factor& factor : monomial) {
      if (factor.operands ? factor.operands->first.depends_on(symbol) ||
                                factor.operands->second.depends_on(symbol)
                          : factor.text == symbol) {
        return true;
      }
    }
  }
  return false;
}

int64_t Dim::bind(const Bindings& bindings) const {
  if (unknown_) throw invalid("an extent is unknown, but must be fixed here");
  if (terms_ == nullptr) return constant_;
  int64_t sum = 0;
  for (const auto& [monomial, coefficient] : terms_->coefficients) {
    int64_t term = coefficient;
    for (const Factor& factor : monomial) term = checked_product(term, factor.bind(bindings));
    sum = checked_sum(sum, term);
  }
  return sum;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.unknown_ || b.unknown_) return Dim::unknown();
  if (a.is_constant() && b.is_constant()) return checked_sum(a.constant_, b.constant_);
  Dim::Polynomial sum = a.polynomial();
  for (const auto& [monomial, coefficient] : b.polynomial().coefficients)
    sum.add(monomial, coefficient);
  return Dim(std::move(sum));
}

Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }

Dim operator*(const Dim& a, const Dim& b) {
  if (a.unknown_ || b.unknown_) return Dim::unknown();
  if (a.is_constant() && b.is_constant()) return checked_product(a.constant_, b.constant_);
  const Dim::Polynomial right = b.polynomial();
  Dim::Polynomial result;
  for (const auto& [x, x_scale] : a.polynomial().coefficients) {
    for (const auto& [y, y_scale] : right.coefficients) {
      Monomial both;
      std::merge(x.begin(), x.end(), y.begin(), y.end(), std::back_inserter(both));
      result.add(both, checked_product(x_scale, y_scale));
    }
  }
  return Dim(std::move(result));
}

Dim operator/(const Dim& a, const Dim& b) {
  if (b == 0) throw invalid("the extent ", a, " is divided by zero");
  if (a.unknown_ || b.unknown_) return Dim::unknown();
  if (a.is_constant() && b.is_constant()) return floor_divide(a.constant_, b.constant_);
  if (a == 0) return 0;
  if (a == b) return 1;
  const Dim::Polynomial divisor = b.polynomial();
  if (divisor.coefficients.size() == 1) {
    const auto& [monomial, scale] = *divisor.coefficients.begin();
    if (auto exact = a.polynomial().divided_exactly(monomial, scale)) return Dim(std::move(*exact));
  }
  Dim::Polynomial opaque;
  opaque.add({Factor{cat("(", bracketed(a), "/", bracketed(b), ")"), std::pair(a, b)}}, 1);
  return Dim(std::move(opaque));
}

Dim minimum(const Dim& a, const Dim& b) {
  const Dim excess = a - b;
  if (excess.unknown_) return Dim::unknown();
  if (excess.is_constant()) return excess.constant_ < 0 ? a : b;
  Dim::Polynomial opaque;
  opaque.add({Factor{cat("min(", a, ",", b, ")"), std::pair(a, b), true}}, 1);
  return Dim(std::move(opaque));
}

bool operator==(const Dim& a, const Dim& b) {
  if (a.terms_ == b.terms_) return a.constant_ == b.constant_ && a.unknown_ == b.unknown_;
  return a.terms_ != nullptr && b.terms_ != nullptr &&
         a.terms_->coefficients == b.terms_->coefficients;
}

std::string to_string(const Dim& dim) {
  if (dim.unknown_) return "?";
  if (dim.terms_ == nullptr) return std::to_string(dim.constant_);
  std::string text;
  const auto& terms = dim.terms_->coefficients;
  for (auto term = terms.rbegin(); term != terms.rend(); ++term) {
    const auto& [monomial, coefficient] = *term;
    if (coefficient > 0 && !text.empty()) text += '+';
    if (coefficient == -1 && !monomial.empty()) text += '-';
    std::vector<std::string> factors;
    if ((coefficient != 1 && coefficient != -1) || monomial.empty())
      factors.push_back(cat(coefficient));
    for (const Factor& factor : monomial) factors.push_back(factor.text);
    text += join(factors, "*");
  }
  return text;
}

std::string to_string(const Dims& dims) { return dims.empty() ? "scalar" : join(dims, ":"); }

Dims to_dims(const Shape& shape) { return {shape.begin(), shape.end()}; }

Shape bind_dims(const Dims& dims, const Bindings& bindings) {
  Shape shape;
  for (const Dim& dim : dims) shape.push_back(dim.bind(bindings));
  return shape;
}

Dims joined(Dims front, const Dims& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Dims leading(const Dims& dims, int dropped) { return {dims.begin(), dims.end() - dropped}; }

Dim product(const Dims& dims) {
  Dim result = 1;
  for (const Dim& dim : dims) result = result * dim;
  return result;
}

}  // namespace nntrainer
