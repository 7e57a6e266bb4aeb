#pragma once

#include "ops/matrix/pack.h"

namespace nntrainer {

/// The optional library of arithmetic in fewer bits than float32.
struct PrecisionLibrary {
  static constexpr std::string_view kLibrary = "precision";
  static constexpr std::string_view kJob = "8-bit products";

  /// Replaces the products with the matrices that are `chosen`. Their gradients are in 8 bits too.
  Values (*with_int8_products)(std::span<const Value> roots,
                               const std::function<bool(Value matrix)>& chosen,
                               const KeepPacked& keep);
};

}  // namespace nntrainer
