#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/shape.h"

namespace nntrainer {

/// The value of each symbol.
using Bindings = std::vector<std::pair<std::string, int64_t>>;

/// An extent that may depend on symbols, such as the batch size.
///
/// It is kept as a polynomial in a normal form, so extents that are equal by algebra compare equal.
/// A quotient rounds down; one that does not divide exactly becomes an opaque factor.
class Dim {
 public:
  Dim(int64_t constant = 0) : constant_(constant) {}
  static Dim symbol(std::string_view name);
  /// Absorbs whatever it is combined with.
  static Dim unknown();

  bool is_constant() const { return terms_ == nullptr && !unknown_; }
  bool is_unknown() const { return unknown_; }
  bool depends_on(std::string_view symbol) const;
  /// Throws unless the extent is constant.
  int64_t value() const { return bind({}); }
  int64_t bind(const Bindings& bindings) const;

  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator/(const Dim& a, const Dim& b);
  /// An opaque factor, unless the two differ by a constant.
  friend Dim minimum(const Dim& a, const Dim& b);
  friend bool operator==(const Dim& a, const Dim& b);
  friend std::string to_string(const Dim& dim);

 private:
  struct Polynomial;

  explicit Dim(Polynomial polynomial);
  Polynomial polynomial() const;

  int64_t constant_ = 0;
  std::shared_ptr<const Polynomial> terms_;
  bool unknown_ = false;
};

using Dims = std::vector<Dim>;

inline constexpr std::string_view kBatchSymbol = "batch";

/// "batch:3:32:32", or "scalar" at rank 0.
std::string to_string(const Dims& dims);
Dims to_dims(const Shape& shape);
Shape bind_dims(const Dims& dims, const Bindings& bindings);
Dim product(const Dims& dims);
Dims joined(Dims front, const Dims& back);
/// Without the last `dropped` extents.
Dims leading(const Dims& dims, int dropped);

}  // namespace nntrainer
