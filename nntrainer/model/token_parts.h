#pragma once

#include "data/samples/batch.h"
#include "data/samples/dataset.h"
#include "graph/dim.h"

namespace nntrainer {

// The symbols of a language model's graph.
inline constexpr std::string_view kTokensSymbol = "tokens";
inline constexpr std::string_view kScoredSymbol = "scored";
/// Among its typical and expected extents: that of the longest sample.
inline constexpr const char* kLengthSymbol = "length";

struct TokenCounts {
  int64_t read = 0;
  int64_t scored = 0;
};

/// Lays a batch of tokens and labels, both [samples, length], end to end in parts that a language
/// model takes one at a time. Label i is what must follow tokens 0 to i - 1, or `kNotScored`. So a
/// sample is read only up to its last label, and padding behind that costs nothing.
///
/// A part's inputs are its tokens, their positions in their samples, and the rows that are scored.
/// Its label has the token that each of those should give.
class TokenParts {
 public:
  /// Longer parts would run no faster, and need more memory. A longer sample is a part of its own.
  static constexpr int64_t kTokens = 256;

  /// The extents to plan for, so that one plan serves all the short parts of such batches and
  /// another all the long ones.
  static Bindings capacity(int64_t samples, int64_t length, bool long_part);

  /// `batch` must stay as it is until the last part. Throws for a label that is no token.
  TokenCounts start(const Batch& batch, int64_t vocabulary_size);
  /// Null after the last. It holds until the next call.
  const Batch* next();

 private:
  const Batch* batch_ = nullptr;
  std::vector<int64_t> lengths_;
  size_t sample_ = 0;
  std::vector<int32_t> tokens_, positions_, rows_;
  std::vector<float> targets_;
  Batch part_{std::vector<Tensor>(3), std::vector<Tensor>(1)};
};

}  // namespace nntrainer
