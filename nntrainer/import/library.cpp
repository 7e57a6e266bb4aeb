#include "import/backbone/backbone.h"
#include "import/onnx/importer.h"
#include "import/onnx/onnx_export.h"
#include "layers/types/backbone.h"

namespace nntrainer {
namespace {

Values build_onnx_backbone(Scope& scope) {
  return build_backbone(scope, {onnx::read_file, onnx::import_graph});
}

}  // namespace
}  // namespace nntrainer

extern "C" const void* nntrainer_import() {
  using namespace nntrainer;
  static constexpr Importer kCalls{build_onnx_backbone, exported_preprocessing, export_onnx};
  return &kCalls;
}
