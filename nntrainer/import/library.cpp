#include "import/backbone/backbone.h"
#include "import/onnx/importer.h"
#include "import/onnx/onnx_export.h"
#include "import/onnx/spelling/read_model.h"
#include "import/tflite/read_model.h"
#include "layers/types/backbone.h"

namespace nntrainer {
namespace {

ModelFormat format_of(std::string_view type) {
  if (type == kTfliteType) return {tflite::read_model, onnx::import_graph, true};
  return {onnx::read_model, onnx::import_graph};
}

Values build(Scope& scope, std::string_view type) { return build_backbone(scope, format_of(type)); }

std::vector<std::vector<std::string>> list_nodes(const std::string& path, std::string_view type) {
  return onnx::list_nodes(*shared_file(path, format_of(type).read));
}

}  // namespace
}  // namespace nntrainer

extern "C" const void* nntrainer_import() {
  using namespace nntrainer;
  static constexpr Importer kCalls{build, list_nodes, exported_preprocessing, export_onnx};
  return &kCalls;
}
