#include "model/random_batch.h"

#include <algorithm>
#include <cstring>

namespace nntrainer {
namespace {

void fill_input(const Tensor& tensor, int64_t index_limit, const Random& random) {
  const int64_t count = tensor.count();
  if (tensor.dtype() == DType::kF32) {
    float* data = tensor.data();
    for (int64_t i = 0; i < count; ++i)
      data[i] =
          index_limit > 0 ? static_cast<float>(random.below(i, index_limit)) : random.uniform(i);
    return;
  }
  // Without a known table, 0 and 1 suit token ids, token types and masks alike.
  const int64_t size = size_of(tensor.dtype());
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t number = random.below(i, index_limit > 0 ? index_limit : 2);
    std::memcpy(tensor.raw() + i * size, &number, size);
  }
}

void fill_label(const Tensor& tensor, const Random& random) {
  const int64_t width = tensor.shape()[-1];
  float* data = tensor.data();
  std::fill_n(data, tensor.count(), 0.0F);
  for (int64_t row = 0, rows = tensor.count() / width; row < rows; ++row) {
    const auto hot = static_cast<int64_t>(random.below(row, std::max<int64_t>(width, 2)));
    if (hot < width) data[row * width + hot] = 1;
  }
}

}  // namespace

RandomBatches::RandomBatches(SampleLayout layout, int64_t batch_size, int64_t length)
    : layout_(std::move(layout)) {
  for (std::vector<Field>* fields : {&layout_.inputs, &layout_.labels}) {
    for (Field& field : *fields) {
      for (int axis = 0; axis < field.shape.rank(); ++axis) {
        if (field.shape[axis] == kUnknown) field.shape[axis] = length;
      }
    }
  }
  batch_ = make_batch(layout_, batch_size);
}

const Batch& RandomBatches::next() {
  const Random random = Random(0).fork(count_++);
  for (size_t k = 0; k < batch_.inputs.size(); ++k)
    fill_input(batch_.inputs[k], layout_.inputs[k].index_limit, random.fork("input").fork(k));
  for (size_t k = 0; k < batch_.labels.size(); ++k) {
    const int64_t tokens = layout_.labels[k].index_limit;
    const Random stream = random.fork("label").fork(k);
    tokens > 0 ? fill_input(batch_.labels[k], tokens, stream)
               : fill_label(batch_.labels[k], stream);
  }
  return batch_;
}

}  // namespace nntrainer
