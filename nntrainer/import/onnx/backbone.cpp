#include "import/onnx/backbone.h"

#include "graph/leaf.h"
#include "import/onnx/importer.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

/// The input that tells tokens from padding, by the name that text models give it.
Value padding_mask(Value tokens) {
  for (const Node* node : reachable_nodes({&tokens, 1})) {
    const auto* leaf = node->output().made_by<Leaf>();
    if (leaf != nullptr && leaf->home() == Home::kInput &&
        leaf->id().find("mask") != std::string::npos &&
        node->types[0].dims == Dims{tokens.dim(0), tokens.dim(1)}) {
      return node->output();
    }
  }
  return {};
}

Value pool_tokens(const Scope& scope, Value tokens) {
  if (scope.word("pool") == "none") return tokens;
  if (tokens.rank() != 3)
    throw scope.error("pool", "needs batch:tokens:features, but the result is ", tokens.dims());
  const Dims pooled = {tokens.dim(0), tokens.dim(2)};
  if (scope.word("pool") == "first") return reshape(slice(tokens, 1, 0, 1), pooled);
  const Value mask = padding_mask(tokens);
  if (!mask) return reshape(mean(tokens, {1}), pooled);
  const Value weights = reshape(cast(mask, DType::kF32), {tokens.dim(0), tokens.dim(1), 1});
  return reshape(sum(tokens * weights, {1}) / maximum(sum(weights, {1}), scalar_like(tokens, 1)),
                 pooled);
}

/// Floats on four axes, as layers take them. An image of one pixel becomes a row, like other
/// features.
Value for_layers(Value y) {
  if (y.rank() > 4) throw invalid("the result is ", y.dims(), ", but layers take up to four axes");
  y = cast(y, DType::kF32);
  if (y.rank() == 4 && y.dim(2) == 1 && y.dim(3) == 1) return flatten_samples(y);
  Dims dims = y.dims();
  dims.insert(dims.begin() + 1, 4 - y.rank(), 1);
  return reshape(y, dims);
}

Values backbone_onnx(Scope& scope) {
  for (const std::string_view key : {"lora_rank", "lora_alpha"}) {
    if (scope.has(key) && !scope.has("lora"))
      throw scope.error(key, "needs lora, which names the matrices");
  }
  scope.refuse_bin("a .bin file cannot hold an ONNX backbone; use .safetensors");
  Values outputs = onnx::import_graph(
      scope, onnx::take_excerpt(onnx::read_file(scope.path("model_path")), scope));
  for (Value& y : outputs) {
    y = pool_tokens(scope, y);
    y = scope.outputs_read() > 0 ? for_layers(y) : cast(y, DType::kF32);
  }
  return outputs;
}

}  // namespace

std::vector<LayerType> onnx_layers() {
  const Keys keys = {
      {"model_path", Kind::kText, kRequired, "the .onnx file; backbone = FILE says the same"},
      {"pool", Kind::kChoice, "none",
       "makes one vector of a sequence: its first token, or the mean of those that are not masked",
       "none first mean"},
      {"lora_rank", Kind::kCount, "8", "the rank of each adapter"},
      {"lora_alpha", Kind::kPositive, kOptional, "scales the adapters by this / lora_rank"},
      {"typical_extent", Kind::kCount, "128",
       "stands for a symbolic length or image size where there are no samples, as in check"},
      {"weight_decay", Kind::kNonNegative, "0", "adds this times a weight to its gradient"},
  };
  return {{"backbone_onnx", "The graph and weights of an ONNX file, any part of which can train.",
           keys + onnx::excerpt_keys(), backbone_onnx, 0, kAnyNumber}};
}

Description onnx::describe_file(const std::string& path) {
  Description description{{}, path};
  description.section("model").set("batch_size", "16");
  description.section("backbone").set("backbone", path);
  return description;
}

void onnx::add_default_loss(Description& description) {
  if (description.section("model").find("loss") != nullptr) return;
  Section& backbone = description.section("backbone");
  const std::shared_ptr<const File> file = read_file(description.file);
  const FilePort& output = file->outputs.front();
  const bool is_single = output.extents && (output.extents->size() < 2 ||
                                            output.extents->back() == Extent(int64_t{1}));
  std::string activation = is_single ? "none" : "softmax";
  for (const FileNode& node : file->nodes) {
    const bool gives_probabilities =
        (node.type == "Softmax" || node.type == "Sigmoid") && node.inputs.size() == 1;
    if (!gives_probabilities || node.outputs != std::vector{output.name} ||
        backbone.find("cut") != nullptr)
      continue;
    activation = lower_case(node.type);
    backbone.set("cut", node.inputs[0]);
  }
  backbone.set("activation", activation);
  description.section("model").set("loss", activation == "none" ? "mse" : "cross");
}

}  // namespace nntrainer
