#include "data/samples/batch_reader.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace nntrainer {

namespace {

/// Of one sample: tokens, or the rows of a recording, without the padding behind them.
int64_t real_length(const Field& field, const void* sample) {
  const bool has_tokens = field.dtype == DType::kI32;
  int64_t length = field.shape[has_tokens ? 0 : 1];
  const int64_t width = field.shape.count() / length;
  while (length > 1 &&
         (has_tokens ? static_cast<const int32_t*>(sample)[length - 1] == field.pad_token
                     : std::isnan(static_cast<const float*>(sample)[(length - 1) * width]))) {
    --length;
  }
  return length;
}

/// Moves the samples together where they lie.
Tensor trimmed(const Field& field, const Tensor& batch) {
  Shape shape = batch.shape();
  int64_t& length = shape[field.dtype == DType::kI32 ? 1 : 2];
  length = 1;
  for (int64_t row = 0; row < shape[0]; ++row)
    length = std::max(length, real_length(field, batch.raw() + row * field.bytes()));
  const int64_t bytes = shape.count(1, shape.rank()) * size_of(field.dtype);
  for (int64_t row = 1; row < shape[0]; ++row)
    std::memmove(batch.raw() + row * bytes, batch.raw() + row * field.bytes(), bytes);
  return Tensor::borrow(batch.raw(), shape, field.dtype);
}

}  // namespace

BatchReader::BatchReader(Dataset& samples, int64_t batch_size, int64_t least, bool is_bounded)
    : samples_(samples),
      capacity_(samples.size() == kUnknown ? batch_size : std::min(batch_size, samples.size())),
      least_(least),
      storage_(make_batch(samples.layout(), capacity_, is_bounded ? &pages_ : nullptr)),
      filled_(storage_),
      buffers_(storage_.inputs.size() + storage_.labels.size()),
      indices_(capacity_) {}

void BatchReader::trim_and_sort(int64_t stretch) {
  trim();
  if (samples_.size() == kUnknown || !samples_.layout().inputs.front().is_padded) return;
  stretch_ = round_up(stretch, capacity_);
  sorted_.reserve(stretch_);
}

void BatchReader::start(int64_t position, const std::optional<Random>& shuffle) {
  position_ = position;
  done_ = false;
  order_.reset();
  if (shuffle && samples_.size() != kUnknown) order_.emplace(samples_.size(), *shuffle);
  if (least_ == 1 || position < capacity_) return;
  position_ -= capacity_;
  next();  // for a last batch to be filled from
}

bool BatchReader::read(int64_t index, int64_t row) {
  auto buffer = buffers_.begin();
  for (const std::vector<Tensor>* tensors : {&storage_.inputs, &storage_.labels}) {
    for (const Tensor& tensor : *tensors)
      *buffer++ = tensor.raw() + row * tensor.strides()[0] * size_of(tensor.dtype());
  }
  return samples_.read(index, buffers_);
}

int64_t BatchReader::next_index() {
  if (stretch_ == 0) return order_ ? (*order_)[position_] : position_;
  const int64_t first = position_ - position_ % stretch_;
  for (int64_t k = 0; first == position_ && k < std::min(stretch_, samples_.size() - first); ++k) {
    read(first + k, 0);  // no batch has begun, since a stretch holds whole ones
    sorted_.push_back(real_length(samples_.layout().inputs.front(), buffers_[0]) * stretch_ + k);
    std::ranges::push_heap(sorted_);
  }
  std::ranges::pop_heap(sorted_);
  const int64_t index = first + sorted_.back() % stretch_;
  sorted_.pop_back();
  return index;
}

const Batch& BatchReader::next() {
  int64_t rows = 0;
  for (; rows < capacity_ && !done_; ++rows) {
    const bool more = read(indices_[rows] = next_index(), rows);
    ++position_;
    done_ = order_ || stretch_ > 0 ? position_ == samples_.size() : !more;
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
  for (size_t k = 0; trims_ && k < filled_.inputs.size(); ++k) {
    const Field& field = samples_.layout().inputs[k];
    if (field.is_padded) filled_.inputs[k] = trimmed(field, filled_.inputs[k]);
  }
  return filled_;
}

}  // namespace nntrainer
