#pragma once
#include "graph/program.h"

namespace nntrainer {

struct MixedPrecision;

/// The optional library of arithmetic in fewer bits than float32.
struct PrecisionLibrary {
  static constexpr std::string_view kLibrary = "precision";
  static constexpr std::string_view kJob = "products in 8 or 16 bits";

  /// Replaces the products with the matrices that are `chosen`. Their gradients are in 8 bits too.
  Values (*with_int8_products)(std::span<const Value> roots,
                               const std::function<bool(Value matrix)>& chosen,
                               const KeepPacked& keep);

  /// Runs on 8-bit codes those layers that read and give rounded values, whose weights `are_frozen`
  /// and which come after nothing that is `trained`. They have no gradient.
  Values (*with_coded_layers)(std::span<const Value> roots, const Values& trained,
                              const std::function<bool(Value)>& are_frozen, const KeepPacked& keep);

  const MixedPrecision* bf16;
};

}  // namespace nntrainer
