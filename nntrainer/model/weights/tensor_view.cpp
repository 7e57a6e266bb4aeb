#include "model/weights/tensor_view.h"

#include "ops/read.h"

namespace nntrainer {

TensorSource tensor_view(Model& model, const std::string& name, const Parameter& parameter,
                         const Axes& axes) {
  const bool is_moved = axes.rank() > 0;
  const auto view = [=, &model] {
    const Tensor tensor = model.peek(name);
    return TensorSource::of(name, is_moved ? tensor.permuted(axes) : tensor);
  };
  const std::shared_ptr<const FileTensor> stored = model.on_file(name);
  if (!stored) return view();
  TensorSource source{name, stored_type(parameter.dtype),
                      is_moved ? permuted(parameter.shape, axes) : parameter.shape,
                      [view](const ByteSink& sink) { view().stream(sink); }};
  if (stored->file && !is_moved) source.bytes = TensorSource::Place{*stored->file, stored->offset};
  return source;
}

}  // namespace nntrainer
