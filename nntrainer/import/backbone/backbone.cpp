#include "import/backbone/backbone.h"

#include "import/backbone/pooling.h"
#include "import/graph/exact_float.h"
#include "import/source/freezing.h"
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

}  // namespace

Values build_backbone(Scope& scope, const ModelFormat& format) {
  Excerpt excerpt = take_excerpt(shared_file(scope.path("model_path"), format.read), scope);
  choose_what_trains(excerpt, scope);
  const bool trains =
      !excerpt.trained_tensors.empty() || !excerpt.adapted_nodes.empty() || excerpt.trains_biases;
  if (format.stays_out_of_bin && !trains) {
    scope.set_bin_layout({});
  } else {
    scope.refuse_bin(cat("a .bin file cannot hold ",
                         format.stays_out_of_bin ? "a backbone that trains" : "an ONNX backbone",
                         "; use .safetensors"));
  }
  for (const InputFile& file : excerpt.file->sources) scope.read_from(file);
  const Imported graph = format.translate(scope, excerpt);
  mark_masks(scope, graph);
  Values outputs = graph.outputs;
  for (Value& y : outputs) {
    y = pool_tokens(scope, excerpt, graph, exact_float(y, "the file's result"));
    if (scope.outputs_read() > 0) y = for_layers(y);
  }
  return outputs;
}

}  // namespace nntrainer
