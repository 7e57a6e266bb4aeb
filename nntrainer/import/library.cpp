#include "import/backbone/backbone.h"
#include "import/graph/recognise.h"
#include "import/onnx/export/translation.h"
#include "import/onnx/importer.h"
#include "layers/types/backbone.h"

namespace nntrainer {
namespace {

Values build_onnx_backbone(Scope& scope) {
  return build_backbone(scope, {onnx::read_file, onnx::import_graph});
}

std::map<std::string, std::string> onnx_metadata(const std::string& path) {
  return onnx::read_file(path)->metadata;
}

void write_onnx(const ExportedGraph& graph, const std::string& path) {
  onnx::Translation translation(graph.network, graph.states, graph.quantized_bits);
  ModelFile file = translation.finish(merge_adapters(graph.outputs));
  graph.require_memory(translation.working_bytes());
  file.metadata = graph.metadata;
  OutputFile output(path);
  onnx::write_file(file, [&](const void* bytes, int64_t count) { output.write(bytes, count); });
  output.commit();
}

}  // namespace
}  // namespace nntrainer

extern "C" const void* nntrainer_import() {
  using namespace nntrainer;
  static constexpr Importer kCalls{build_onnx_backbone, onnx_metadata, write_onnx};
  return &kCalls;
}
