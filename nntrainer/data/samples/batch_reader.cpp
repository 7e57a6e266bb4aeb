#include "data/samples/batch_reader.h"

namespace nntrainer {

BatchReader::BatchReader(Dataset& samples, int64_t batch_size)
    : samples_(samples),
      capacity_(samples.size() == kUnknown ? batch_size : std::min(batch_size, samples.size())),
      storage_(make_batch(samples.layout(), capacity_)),
      filled_(storage_),
      buffers_(storage_.inputs.size() + storage_.labels.size()) {}

void BatchReader::start(int64_t position, const std::optional<Random>& shuffle) {
  position_ = position;
  done_ = false;
  order_.reset();
  if (shuffle && samples_.size() != kUnknown) order_.emplace(samples_.size(), *shuffle);
}

const Batch& BatchReader::next() {
  int64_t rows = 0;
  for (; rows < capacity_ && !done_; ++rows) {
    auto buffer = buffers_.begin();
    for (const std::vector<Tensor>* tensors : {&storage_.inputs, &storage_.labels}) {
      for (const Tensor& tensor : *tensors)
        *buffer++ = tensor.raw() + rows * tensor.strides()[0] * size_of(tensor.dtype());
    }
    const bool more = samples_.read(order_ ? (*order_)[position_] : position_, buffers_);
    ++position_;
    done_ = order_ ? position_ == samples_.size() : !more;
  }
  for (size_t k = 0; k < storage_.inputs.size(); ++k)
    filled_.inputs[k] = storage_.inputs[k].slice(0, 0, rows);
  for (size_t k = 0; k < storage_.labels.size(); ++k)
    filled_.labels[k] = storage_.labels[k].slice(0, 0, rows);
  return filled_;
}

}  // namespace nntrainer
