#pragma once

#include "formats/tensor_source.h"
#include "kernels/matrix/blocks.h"

namespace nntrainer::language {

/// A matrix or a vector as a file stores it. Nothing is read until its bytes are asked for.
struct Weight {
  /// Gets a row, and may change it.
  using RowChange = std::function<void(int64_t row, float* numbers)>;

  const kernels::BlockFormat* format;
  Shape shape;
  /// Of `shape`, or for a quantised type, of bytes with as many rows.
  TensorSource source;

  /// Throws unless it is of a float type.
  static Weight of(const TensorSource& source);
  static Weight stored_as(const kernels::BlockFormat& format, std::string name, const Shape& shape,
                          decltype(TensorSource::bytes) bytes);

  bool is_quantized() const { return format->elements > 1; }
  /// As its source says, and mapped if it can be.
  Tensor load() const;

  Weight as_float32(const RowChange& change = {}) const;
  /// Of a matrix of floats whose rows hold whole blocks.
  Weight as_q8() const;
  /// With the two halves of each head's rows interleaved, or else the reverse.
  Weight with_pairs(int64_t heads, bool interleaved) const;
};

}  // namespace nntrainer::language
