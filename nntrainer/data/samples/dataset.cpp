#include "data/samples/dataset.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/system/pages.h"

namespace nntrainer {
namespace {

class MemoryDataset final : public Dataset {
 public:
  explicit MemoryDataset(const Batch& samples) {
    if (samples.inputs.empty()) throw invalid("the samples have no inputs");
    for (const Tensor& tensor : samples.inputs) add(tensor, "input", layout_.inputs);
    for (const Tensor& tensor : samples.labels) add(tensor, "label", layout_.labels);
    const size_t inputs = layout_.inputs.size();
    for (const size_t k : samples.doubles) {
      if (k < tensors_.size())
        (k < inputs ? layout_.inputs[k] : layout_.labels[k - inputs]).holds_doubles = true;
    }
  }

  bool read(int64_t index, SampleBuffers sample) override {
    for (size_t k = 0; k < tensors_.size(); ++k) {
      const size_t bytes = tensors_[k].bytes() / size_;
      std::memcpy(sample[k], tensors_[k].raw() + index * bytes, bytes);
    }
    return index + 1 < size_;
  }

 private:
  void add(const Tensor& tensor, std::string_view kind, std::vector<Field>& fields) {
    const std::string name = cat(kind, " ", fields.size());
    const Shape& shape = tensor.shape();
    if (tensor.count() == 0 || shape.rank() == 0) throw invalid(name, " holds no samples");
    if (!tensor.is_contiguous()) throw invalid(name, " is not contiguous; clone it first");
    if (size_ != kUnknown && shape[0] != size_)
      throw invalid(name, " has ", shape[0], " samples, but input 0 has ", size_);
    size_ = shape[0];
    fields.push_back({name, tensor.dtype(), sample_shape(shape)});
    tensors_.push_back(tensor);
  }

  std::vector<Tensor> tensors_;
};

class GeneratorDataset final : public Dataset {
 public:
  GeneratorDataset(SampleLayout layout, Generator generator) : generator_(std::move(generator)) {
    layout_ = std::move(layout);
  }

  bool read(int64_t index, SampleBuffers sample) override {
    while (next_ > index) generate(sample);
    while (next_ < index) {
      if (!generate(sample))
        throw invalid("the generator ended before sample ", index + 1, ", where the run stopped");
    }
    return generate(sample);
  }

 private:
  bool generate(SampleBuffers sample) {
    const int64_t index = next_;
    next_ = 0;  // where a generator that fails is taken to be
    if (generator_(sample)) return false;
    next_ = index + 1;
    return true;
  }

  Generator generator_;
  int64_t next_ = 0;
};

}  // namespace

bool is_known(const Shape& shape) {
  return std::find(shape.begin(), shape.end(), kUnknown) == shape.end();
}

int64_t element_count(std::span<const Field> fields) {
  int64_t count = 0;
  for (const Field& field : fields) {
    if (!is_known(field.shape)) return kUnknown;
    count += field.shape.count();
  }
  return count;
}

int64_t decision_width(const Shape& label) {
  return label.rank() > 0 && label[-1] > 1 ? label[-1] : label.count();
}

Shape sample_shape(const Shape& batch) { return Shape(std::span(batch.begin() + 1, batch.end())); }

std::vector<Field> SampleLayout::fields() const {
  std::vector<Field> all = inputs;
  all.insert(all.end(), labels.begin(), labels.end());
  return all;
}

Batch make_batch(const SampleLayout& layout, int64_t samples, std::vector<Pages>* pages) {
  constexpr int64_t kLargeBytes = 256 << 10;
  const auto make = [&](const Field& field) {
    Shape shape = {samples};
    for (const int64_t extent : field.shape) shape.push_back(extent);
    const int64_t bytes = shape.count() * size_of(field.dtype);
    if (pages == nullptr || bytes < kLargeBytes) return Tensor::uninitialized(shape, field.dtype);
    return Tensor::borrow(pages->emplace_back(bytes).as<void>(), shape, field.dtype);
  };
  Batch batch;
  for (const Field& field : layout.inputs) batch.inputs.push_back(make(field));
  for (const Field& field : layout.labels) batch.labels.push_back(make(field));
  return batch;
}

std::string Dataset::place(int64_t index, size_t field) const {
  return cat(layout_.fields()[field].name, " sample ", index + 1);
}

int64_t Dataset::recording_end(size_t recording) const {
  return recording + 1 < recording_starts_.size() ? recording_starts_[recording + 1] : size_;
}

void Dataset::describe_like(const Dataset& source) {
  *this = source;
  recording_starts_.clear();
}

std::shared_ptr<Dataset> memory_dataset(const Batch& samples) {
  return std::make_shared<MemoryDataset>(samples);
}

std::shared_ptr<Dataset> generator_dataset(SampleLayout layout, Generator generator) {
  return std::make_shared<GeneratorDataset>(std::move(layout), std::move(generator));
}

}  // namespace nntrainer
