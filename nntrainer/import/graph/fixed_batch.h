#pragma once

#include <map>

#include "graph/graph.h"

namespace nntrainer {

/// Makes a graph that was exported for one batch size run with any.
///
/// Such a file has that size as a plain number in its shapes. So the file's shape arithmetic sees
/// the number, the values have the symbol, and each reshape puts the symbol back on the axis where
/// the samples land. A node that would then mix samples is refused.
/// For a file with a symbolic batch, all this changes nothing.
class FixedBatch {
 public:
  /// `size` is 0 if the file's batch is symbolic.
  explicit FixedBatch(int64_t size = 0) : size_(size) {}

  bool is_single() const { return size_ == 1; }
  /// As the file has them.
  Dims as_exported(Dims dims) const;
  /// `dims` are as the file has them.
  Value reshape(Value x, Dims dims);
  /// If `axis` of `x` holds the samples of a file for one sample, gives `x` with that axis split
  /// into the batch and the rest. Else absent.
  Value split_samples(Value x, int axis) const;
  /// `y` with the batch as its first axis, if a file for one sample has squeezed that away.
  Value with_batch_axis(Value y) const;
  /// `x` repeated for each sample wherever `like` has the batch and `x` has the file's size.
  Value repeat_like(Value x, const Dims& like) const;

  /// Throws if an op works along an axis of this extent, and that holds the samples.
  void require_within_sample(const Dim& extent) const;
  /// Throws unless each result has the samples once, if an operand has them.
  void require_samples_kept(const Values& operands, const Values& results) const;

 private:
  bool has_samples(const Dim& extent) const;
  Dim per_sample(const Dim& extent) const;
  Dim outer_factor(const Dim& extent) const;
  [[noreturn]] void refuse() const;

  int64_t size_;
  /// For a merged extent such as 197*batch: how much of it is outside the batch in memory.
  std::map<std::string, Dim> outer_factors_;
};

}  // namespace nntrainer
