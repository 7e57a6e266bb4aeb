#pragma once

#include <optional>
#include <string>

#include "graph/op.h"
#include "kernels/elementwise/formula.h"

namespace nntrainer {

/// A formula over broadcast operands. In a graph it has one term; fusion on a schedule joins them.
class Elementwise final : public Op {
 public:
  explicit Elementwise(const kernels::Formula& formula);

  const kernels::Formula& formula() const { return formula_; }
  /// Absent once fused.
  std::optional<kernels::Function> function() const;

  /// Such as "add", or "multiply+add" once fused.
  std::string_view name() const override { return name_; }
  std::string attributes() const override;
  std::vector<Type> infer(std::span<const Type> inputs) const override;
  Values gradient(const Backward& backward) const override;
  Kernel prepare(const Signature& signature) const override;
  bool can_overwrite(int input, int output) const override;

 private:
  kernels::Formula formula_;
  std::string name_;
};

}  // namespace nntrainer
