#include "data/preprocessing/sample_request.h"

namespace nntrainer {

int64_t SampleRequest::row_inputs() const {
  if (layout.inputs.size() == 1 && layout.inputs[0].is_padded) return layout.inputs[0].shape[-1];
  const int64_t count = element_count(layout.inputs);
  if (count == kUnknown || preprocessing.window == 0) return count;
  if (count % preprocessing.window != 0) {
    throw invalid("window = ", preprocessing.window, " does not divide the model's ", count,
                  " inputs; use input_shape = 1:", preprocessing.window, ":COLUMNS");
  }
  return count / preprocessing.window;
}

}  // namespace nntrainer
