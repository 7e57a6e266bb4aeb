#include "layers/layer.h"

namespace nntrainer {

std::vector<LayerType> input_layers() {
  return {
      {"input", "Takes samples into the model.", {}, [](Scope& scope) { return scope.inputs(); }}};
}

}  // namespace nntrainer
