#include "import/onnx/operators/axis_use.h"

#include <algorithm>

#include "import/onnx/file/file.h"

namespace nntrainer::onnx {
namespace {

using Integers = std::vector<int64_t>;

constexpr std::string_view kWithoutAxes =
    " Abs Add And Cast CastLike Ceil Clip Cos Div Dropout Elu Equal Erf Exp Floor Gelu Greater"
    " GreaterOrEqual HardSigmoid HardSwish Identity IsNaN LeakyRelu Less LessOrEqual Log MatMul Max"
    " Min Mish Mod Mul Neg Not Or Pow PRelu Reciprocal Relu Selu Sigmoid Sin Softplus Sqrt Sub Sum"
    " Swish Tan Tanh Where Xor Celu IsInf Mean Round Sign Softsign ThresholdedRelu ";
constexpr std::string_view kAlongLastAxis =
    " LayerNormalization LogSoftmax LpNormalization RMSNormalization Softmax ";

template <typename T>
const T* attribute(const FileNode& node, std::string_view name) {
  const auto found = node.attributes.find(name);
  return found != node.attributes.end() ? std::get_if<T>(&found->second) : nullptr;
}

/// The node's second operand, if the file spells it out. Else empty.
Integers spelt_operand(const Excerpt& excerpt, const FileNode& node) {
  if (node.inputs.size() < 2) return {};
  const auto stored = excerpt.tensors.find(node.inputs[1]);
  const TensorSource* tensor = stored != excerpt.tensors.end() ? stored->second : nullptr;
  for (const FileNode& maker : excerpt.nodes) {
    if (maker.type != "Constant" || maker.outputs[0] != node.inputs[1]) continue;
    if (const auto* numbers = attribute<Integers>(maker, "value_ints")) return *numbers;
    tensor = attribute<TensorSource>(maker, "value");
  }
  if (tensor == nullptr || tensor->type != StoredType::kI64 || tensor->shape.count() == 0 ||
      tensor->shape.count() > kMaxRank) {
    return {};
  }
  const Tensor numbers = tensor->load();
  return {numbers.data<int64_t>(), numbers.data<int64_t>() + numbers.count()};
}

bool counts_from_end(const Excerpt& excerpt, const FileNode& node) {
  if (is_among(kWithoutAxes, node)) return true;
  if (const auto* axis = attribute<int64_t>(node, "axis"))
    return *axis < 0 && node.type != "Flatten";
  if (is_among(kAlongLastAxis, node)) return excerpt.file->opset >= 13;
  if (!node.type.starts_with("Reduce") && !is_among(" CumSum Squeeze Unsqueeze ", node))
    return false;
  const auto* listed = attribute<Integers>(node, "axes");
  const Integers axes = listed != nullptr ? *listed : spelt_operand(excerpt, node);
  return !axes.empty() && *std::max_element(axes.begin(), axes.end()) < 0;
}

/// Whether the node's result has the same axes either way, if the node is valid at all.
bool settles_axes(const Excerpt& excerpt, const FileNode& node) {
  if (node.type != "Reshape") return is_among(" Conv ConvTranspose Gemm ", node);
  const Integers shape = spelt_operand(excerpt, node);
  return std::count(shape.begin(), shape.end(), 0) == 0;  // 0 copies the extent at its position
}

}  // namespace

bool depends_on_leading_axes(const Excerpt& excerpt, const std::string& tensor) {
  std::set<std::string> reached = {tensor};
  for (const FileNode& node : excerpt.nodes) {
    const auto is_reached = [&](const std::string& name) { return reached.contains(name); };
    if (std::none_of(node.inputs.begin(), node.inputs.end(), is_reached) ||
        settles_axes(excerpt, node)) {
      continue;
    }
    if (!counts_from_end(excerpt, node)) return true;
    reached.insert(node.outputs.begin(), node.outputs.end());
  }
  return false;
}

}  // namespace nntrainer::onnx
