#pragma once

#include <set>

#include "import/graph/evaluate.h"
#include "import/onnx/file/file.h"
#include "kernels/matrix/quantized.h"
#include "layers/network.h"

namespace nntrainer::onnx {

/// An ONNX tensor that holds `transpose(value, layout)`. Transposes are only noted here, and
/// written when a reader needs another layout, so channels-last ops come out as a plain NCHW
/// network.
struct Translated {
  std::string name;
  Axes layout{};  // empty if the axes are in order
};

/// Builds a ModelFile from a graph.
class Translation {
 public:
  /// With `bits` of 8 or 4, frozen matrices are quantised.
  Translation(const Network& network, StateLookup states, int bits);

  /// `outputs` stand for the network's own, one for each.
  /// No weight is read or computed before the file is written.
  ModelFile finish(const Values& outputs);
  /// What writing the finished file holds at most beside the states and a few `kStreamBytes`.
  int64_t working_bytes() const { return working_bytes_; }

  // For the functions that translate one op.
  const Translated& translated(Value x);
  /// The name of a tensor that holds `transpose(x, layout)`.
  std::string name_of(Value x, const Axes& layout = {});
  /// The same for a matrix of weights, which may be quantised in blocks along `block_axis`.
  std::string matrix(Value x, int block_axis);
  /// Whether `x` does not depend on the samples, and so is stored rather than computed.
  static bool is_fixed(Value x);
  /// Adds a node with one output, and returns the name of that.
  std::string add(std::string type, std::vector<std::string> inputs, Attributes attributes = {});
  /// An i64 vector, computed from the inputs' shapes where it is symbolic.
  std::string integers(const Dims& numbers);
  void require_opset(int64_t opset) { file_.opset = std::max(file_.opset, opset); }

 private:
  using Key = std::pair<int, int>;
  static Key key(Value x) { return {x.node().id, x.index()}; }

  std::string unique(const std::string& wanted);
  std::string store(TensorSource tensor);
  std::string store(Value fixed);
  TensorSource::Producer stream_of(Value fixed);
  std::string dequantized(TensorSource codes, const std::string& scales,
                          const kernels::Quantization& format, const std::string& zeros = {});
  std::string store_quantized(Value fixed, int block_axis);
  std::string once(const std::string& description, const std::function<std::string()>& make);
  /// `formula` is a symbolic Dim as text.
  std::string extent(std::string_view formula);
  void drop_unused_nodes();

  const Network& network_;
  StateLookup states_;
  int bits_;
  bool quantized_any_ = false;
  int64_t working_bytes_ = 0;
  ModelFile file_;
  std::string origin_;
  std::set<std::string> names_;
  std::map<Key, Translated> translated_;
  std::map<std::string, std::string> made_;  // what may be asked for again, by a description of it
  std::map<std::string, std::pair<std::string, int64_t>> symbols_;  // an input and its axis
};

/// Throws if the op that made `y` has no counterpart.
Translated translate_op(Translation& out, Value y);
/// The same for a result of the fused recurrent op.
Translated translate_recurrent(Translation& out, Value y);

}  // namespace nntrainer::onnx
