#include "import/backbone/backbone.h"

#include "import/backbone/pooling.h"
#include "ops/elementwise.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

/// Floats on four axes, as layers take them. An image of one pixel becomes a row, like other
/// features.
Value for_layers(Value y) {
  if (y.rank() > 4) throw invalid("the result is ", y.dims(), ", but layers take up to four axes");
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
  if (scope.has("mask") && scope.word("pool") == "none")
    throw scope.error("mask", "needs pool, which says what to make of the tokens");
  scope.refuse_bin("a .bin file cannot hold an ONNX backbone; use .safetensors");
  const onnx::Excerpt excerpt =
      onnx::take_excerpt(onnx::read_file(scope.path("model_path")), scope);
  for (const InputFile& file : excerpt.file->sources) scope.read_from(file);
  const onnx::Imported graph = onnx::import_graph(scope, excerpt);
  onnx::mark_masks(scope, graph);
  Values outputs = graph.outputs;
  for (Value& y : outputs) {
    y = onnx::pool_tokens(scope, excerpt, graph, onnx::exact_float(y, "the file's result"));
    if (scope.outputs_read() > 0) y = for_layers(y);
  }
  return outputs;
}

}  // namespace

std::vector<LayerType> onnx_layers() {
  const Keys keys = {
      {"model_path", Kind::kText, kRequired, "the .onnx file; backbone = FILE says the same"},
      {"pool", Kind::kChoice, "none",
       "makes one vector of a sequence: the first or the mean of its tokens, without the padding",
       "none first mean"},
      {"mask", Kind::kText, kOptional,
       "for pool: the input or tensor that is 0 for padding, not NAME if it is 0 for tokens, or "
       "none; by default the graph tells"},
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

}  // namespace nntrainer
