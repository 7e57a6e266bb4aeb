#pragma once

#include "import/onnx/spelling/speller.h"

namespace nntrainer::onnx {

/// How one operator is said in others.
struct Spelling {
  std::string_view type;
  void (*spell)(Speller& s, const Connections& file);
  /// Space separated. A node with any other is refused, since that may change its meaning.
  std::string_view attributes{};
};

using Spellings = std::vector<Spelling>;

// Each is defined in the file of its name.
Spellings classical_spellings();
Spellings fused_spellings();
Spellings quantized_spellings();

/// The rest of a com.microsoft attention node, given the product of its input and its weights.
/// `bias` and `mask` are the numbers of those operands.
void spell_packed_attention(Speller& s, const Name& product, size_t bias, size_t mask,
                            const Name& score_bias);

/// A com.microsoft embedding node, given its three tables and the scale and shift of its norm.
void spell_embedding_norm(Speller& s, const Names& weights, const Name& given_positions);

/// Makes each integer product of dynamically quantised operands, with the nodes that scale its
/// result, one node.
void join_dynamic_products(ModelFile& file);
/// Makes a classifier that picks its label from a list of words give the word's position.
void number_labels(ModelFile& file);

}  // namespace nntrainer::onnx
