#include "app/listed.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace nntrainer::app {

Listed::Listed(Field field, int64_t size, Fill fill, std::vector<std::string> class_names,
               int64_t held_bytes)
    : fill_(std::move(fill)) {
  if (size == 0) throw invalid(field.name, " holds no samples");
  layout_.inputs = {std::move(field)};
  size_ = size;
  class_names_ = std::move(class_names);
  held_bytes_ = held_bytes;
}

bool Listed::read(int64_t index, SampleBuffers sample) {
  fill_(index, sample[0]);
  return index + 1 < size_;
}

std::string place_of(const std::string& column, int64_t index) {
  return cat(column, " sample ", index + 1);
}

DatasetPtr open_array(const Numbers& numbers, const std::string& name) {
  if (numbers.shape.rank() == 0 || numbers.shape.count() == 0)
    throw invalid(name, " holds no samples");
  const Shape shape = sample_shape(numbers.shape);
  const auto from = [&numbers, count = shape.count()](int64_t index) {
    return static_cast<const char*>(numbers.data) + index * count * numbers.format.bytes;
  };
  // These types mean something to a model: bytes are an image, and int64 is exact.
  for (const DType dtype : {DType::kF32, DType::kU8, DType::kI64}) {
    if (NumberFormat::of(dtype) != numbers.format) continue;
    const Field field{name, dtype, shape};
    return std::make_shared<Listed>(field, numbers.shape[0], [=](int64_t index, void* to) {
      std::memcpy(to, from(index), field.bytes());
    });
  }
  return std::make_shared<Listed>(
      Field::of_doubles(name, shape), numbers.shape[0], [=, &numbers](int64_t index, void* to) {
        decode_numbers(numbers.format, from(index), shape.count(), static_cast<double*>(to));
      });
}

}  // namespace nntrainer::app
