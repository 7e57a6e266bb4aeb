#include "data/samples/views.h"

#include "base/error.h"

namespace nntrainer {
namespace {

class Joined final : public Dataset {
 public:
  Joined(const std::vector<DatasetPtr>& inputs, const std::vector<DatasetPtr>& labels) {
    size_ = inputs.front()->size();
    input_columns_ = inputs.front()->input_columns();
    if (!labels.empty()) class_names_ = labels.front()->class_names();
    for (const DatasetPtr& part : inputs) add(part, layout_.inputs);
    for (const DatasetPtr& part : labels) add(part, layout_.labels);
  }

  bool read(int64_t index, SampleBuffers sample) override {
    for (const Part& part : parts_) part.samples->read(index, sample.subspan(part.first_field));
    return index + 1 < size_;
  }

  std::string place(int64_t index, size_t field) const override {
    auto part = parts_.rbegin();
    while (part->first_field > field) ++part;
    return part->samples->place(index, field - part->first_field);
  }

  std::string sample_file(int64_t index) const override {
    return parts_.front().samples->sample_file(index);
  }

 private:
  struct Part {
    DatasetPtr samples;
    size_t first_field;
  };

  void add(const DatasetPtr& part, std::vector<Field>& fields) {
    if (part->size() != size_) {
      throw invalid("it has ", part->size(), " samples, but ", name_of(*this), " has ", size_)
          .at(name_of(*part));
    }
    if (!layout_.labels.empty() && !part->class_names().empty())
      throw invalid("only the first label can be a class name; use numbers").at(name_of(*part));
    held_bytes_ += part->held_bytes();
    parts_.push_back({part, layout_.inputs.size() + layout_.labels.size()});
    for (const Field& field : part->layout().fields()) fields.push_back(field);
  }

  std::vector<Part> parts_;
};

class Windows final : public Dataset {
 public:
  Windows(DatasetPtr rows, int64_t length, int64_t stride)
      : rows_(std::move(rows)), length_(length), stride_(stride) {
    describe_like(*rows_);
    size_ = (size_ - length) / stride + 1;
    for (Field& field : layout_.inputs) field.shape = {1, length, field.shape.count()};
  }

  bool read(int64_t index, SampleBuffers sample) override {
    buffers_.assign(sample.begin(), sample.end());
    for (int64_t row = 0; row < length_; ++row) {
      for (size_t k = 0; k < layout_.inputs.size(); ++k)
        buffers_[k] = static_cast<char*>(sample[k]) + row * rows_->layout().inputs[k].bytes();
      rows_->read(index * stride_ + row, buffers_);
    }
    return index + 1 < size_;
  }

  std::string place(int64_t index, size_t field) const override {
    if (field >= layout_.inputs.size()) return rows_->place(index * stride_ + length_ - 1, field);
    return cat("the window from ", rows_->place(index * stride_, field));
  }

 private:
  DatasetPtr rows_;
  int64_t length_;
  int64_t stride_;
  std::vector<void*> buffers_;
};

}  // namespace

const std::string& name_of(const Dataset& samples) {
  const SampleLayout& layout = samples.layout();
  return (layout.inputs.empty() ? layout.labels : layout.inputs).front().name;
}

void require_size(const Dataset& samples, std::string_view key) {
  if (samples.size() == kUnknown)
    throw invalid(key, " needs samples from files or memory, not from a generator");
}

DatasetPtr joined(const std::vector<DatasetPtr>& inputs, const std::vector<DatasetPtr>& labels) {
  return std::make_shared<Joined>(inputs, labels);
}

DatasetPtr windows(const DatasetPtr& rows, int64_t length, int64_t stride) {
  require_size(*rows, "window");
  if (rows->size() < length) {
    throw invalid("window = ", length, " is longer than the ", rows->size(), " rows at hand")
        .at(name_of(*rows));
  }
  return std::make_shared<Windows>(rows, length, stride);
}

}  // namespace nntrainer
