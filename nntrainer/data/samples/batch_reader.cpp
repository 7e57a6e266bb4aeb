#include "data/samples/batch_reader.h"

#include <algorithm>

namespace nntrainer {

BatchReader::BatchReader(Dataset& samples, int64_t batch_size, int64_t least)
    : samples_(samples),
      capacity_(samples.size() == kUnknown ? batch_size : std::min(batch_size, samples.size())),
      least_(least),
      storage_(make_batch(samples.layout(), capacity_, &pages_)),
      filled_(storage_),
      buffers_(storage_.inputs.size() + storage_.labels.size()) {}

void BatchReader::start(int64_t position, const std::optional<Random>& shuffle) {
  position_ = position;
  done_ = false;
  order_.reset();
  if (shuffle && samples_.size() != kUnknown) order_.emplace(samples_.size(), *shuffle);
  if (least_ == 1 || position < capacity_) return;
  position_ -= capacity_;
  next();  // for a last batch to be filled from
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
  if (rows < least_ && position_ >= capacity_) rows = capacity_;
  // Borrowed, since a plan keeps views of its last inputs, which must not keep their memory.
  const auto filled = [&](const Tensor& whole) {
    Shape shape = whole.shape();
    shape[0] = rows;
    return Tensor::borrow(whole.raw(), shape, whole.dtype());
  };
  std::ranges::transform(storage_.inputs, filled_.inputs.begin(), filled);
  std::ranges::transform(storage_.labels, filled_.labels.begin(), filled);
  return filled_;
}

}  // namespace nntrainer
