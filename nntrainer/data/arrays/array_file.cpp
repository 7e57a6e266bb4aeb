#include "data/arrays/array_file.h"

#include <algorithm>

#include "data/samples/row_window.h"

namespace nntrainer {
namespace {

constexpr int64_t kPieceElements = 16 << 10;

class ArrayDataset final : public Dataset {
 public:
  explicit ArrayDataset(StoredArray array) : array_(std::move(array)) {
    DType dtype = array_.format.is_float() ? DType::kF32 : DType::kI64;
    if (array_.format.family == NumberFormat::Family::kUnsigned && array_.format.bytes == 1)
      dtype = DType::kU8;
    layout_.inputs = {{array_.name, dtype, sample_shape(array_.shape)}};
    if (array_.format.is_float() && array_.format.bytes == 8)
      layout_.inputs = {Field::of_doubles(array_.name, sample_shape(array_.shape))};
    size_ = array_.shape[0];
  }

  bool read(int64_t index, SampleBuffers sample) override {
    if (std::holds_alternative<Unpack>(array_.bytes)) unpack();
    const Field& field = layout_.inputs.front();
    const int64_t count = field.shape.count();
    if (array_.format == field.format() || field.dtype == DType::kU8) {
      read_stored(index * count, count, sample[0]);
    } else if (field.holds_doubles) {
      convert(index * count, count, static_cast<double*>(sample[0]));
    } else if (field.dtype == DType::kF32) {
      convert(index * count, count, static_cast<float*>(sample[0]));
    } else {
      convert(index * count, count, static_cast<int64_t*>(sample[0]));
    }
    return index + 1 < size_;
  }

  std::string place(int64_t index, size_t /*field*/) const override {
    return cat(array_.name, " row ", index + 1);
  }

 private:
  void unpack() {
    try {
      array_.bytes = std::get<Unpack>(array_.bytes)();
    } catch (const Error& error) {
      throw error.at(array_.name);
    }
  }

  void read_stored(int64_t first, int64_t count, void* to) {
    const int64_t size = array_.format.bytes;
    window_.read(array_.offset + first * size, to, count * size, end_,
                 [&](int64_t offset, void* into, int64_t bytes) {
                   if (const auto* file = std::get_if<InputFile>(&array_.bytes))
                     return file->read(offset, into, bytes);
                   std::get<Spool>(array_.bytes).read(offset, into, bytes);
                 });
  }

  template <typename Number>
  void convert(int64_t first, int64_t count, Number* to) {
    stored_.resize(std::min(count, kPieceElements) * array_.format.bytes);
    for (int64_t done = 0; done < count; done += kPieceElements) {
      const int64_t piece = std::min(count - done, kPieceElements);
      read_stored(first + done, piece, stored_.data());
      decode_numbers(array_.format, stored_.data(), piece, to + done);
    }
  }

  StoredArray array_;
  int64_t end_ = array_.offset + array_.shape.count() * array_.format.bytes;
  RowWindow window_{array_.is_bounded};
  std::vector<char> stored_;
};

}  // namespace

int64_t array_bytes(const Shape& shape, int64_t element_bytes) {
  if (shape.rank() == 0 || shape.count() == 0)
    throw invalid("the array's shape is ", shape, ", so it holds no samples");
  if (shape.count(1, shape.rank()) > kMaxSampleElements) {
    throw invalid("the array's shape is ", shape, ", past the limit of ", kMaxSampleElements,
                  " numbers in a sample");
  }
  return shape.count() * element_bytes;
}

void require_array_bytes(const Shape& shape, int64_t needed, int64_t found) {
  if (found == needed) return;
  throw invalid("the file is ", found < needed ? "cut short" : "too long",
                " or damaged: an array of ", shape, " takes ", needed, " bytes, but ", found,
                " follow the header");
}

std::shared_ptr<Dataset> array_dataset(StoredArray array) {
  return std::make_shared<ArrayDataset>(std::move(array));
}

}  // namespace nntrainer
