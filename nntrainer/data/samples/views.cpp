#include "data/samples/views.h"

#include "base/error.h"

namespace nntrainer {
namespace {

class Joined final : public Dataset {
 public:
  Joined(const std::vector<DatasetPtr>& inputs, const std::vector<DatasetPtr>& labels) {
    size_ = inputs.front()->size();
    input_columns_ = inputs.front()->input_columns();
    table_facts_ = inputs.front()->table_facts();
    recording_starts_ = inputs.front()->recording_starts();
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

class Subset final : public Dataset {
 public:
  Subset(DatasetPtr whole, int64_t size, std::function<int64_t(int64_t)> in_whole,
         std::vector<int64_t> recording_starts)
      : whole_(std::move(whole)), in_whole_(std::move(in_whole)) {
    describe_like(*whole_);
    size_ = size;
    recording_starts_ = std::move(recording_starts);
  }

  bool read(int64_t index, SampleBuffers sample) override {
    whole_->read(in_whole_(index), sample);
    return index + 1 < size_;
  }

  std::string place(int64_t index, size_t field) const override {
    return whole_->place(in_whole_(index), field);
  }

  std::string sample_file(int64_t index) const override {
    return whole_->sample_file(in_whole_(index));
  }

 private:
  DatasetPtr whole_;
  std::function<int64_t(int64_t)> in_whole_;
};

class Windows final : public Dataset {
 public:
  Windows(DatasetPtr rows, int64_t length, int64_t stride)
      : rows_(std::move(rows)), length_(length), stride_(stride) {
    describe_like(*rows_);
    size_ = 0;
    const std::vector<int64_t>& starts = rows_->recording_starts();
    for (size_t k = 0; k < std::max<size_t>(starts.size(), 1); ++k) {
      const int64_t first = starts.empty() ? 0 : starts[k];
      const int64_t spare = rows_->recording_end(k) - first - length;
      if (spare < 0) continue;
      first_rows_[size_] = first;
      size_ += spare / stride + 1;
    }
    for (Field& field : layout_.inputs) field.shape = {1, length, field.shape.count()};
  }

  bool read(int64_t index, SampleBuffers sample) override {
    buffers_.assign(sample.begin(), sample.end());
    for (int64_t row = 0; row < length_; ++row) {
      for (size_t k = 0; k < layout_.inputs.size(); ++k)
        buffers_[k] = static_cast<char*>(sample[k]) + row * rows_->layout().inputs[k].bytes();
      rows_->read(first_row(index) + row, buffers_);
    }
    return index + 1 < size_;
  }

  std::string place(int64_t index, size_t field) const override {
    if (field >= layout_.inputs.size()) return rows_->place(first_row(index) + length_ - 1, field);
    return cat("the window from ", rows_->place(first_row(index), field));
  }

  std::string sample_file(int64_t index) const override {
    return rows_->sample_file(first_row(index));
  }

 private:
  int64_t first_row(int64_t index) const {
    const auto [window, row] = *std::prev(first_rows_.upper_bound(index));
    return row + (index - window) * stride_;
  }

  DatasetPtr rows_;
  std::map<int64_t, int64_t> first_rows_;  // by the first window of each recording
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

DatasetPtr subset(DatasetPtr whole, int64_t size, std::function<int64_t(int64_t)> in_whole,
                  std::vector<int64_t> recording_starts) {
  return std::make_shared<Subset>(std::move(whole), size, std::move(in_whole),
                                  std::move(recording_starts));
}

void Stretches::add(int64_t first, int64_t end) {
  if (first >= end) return;
  if (size_ == 0 || (*this)(size_ - 1) + 1 != first) firsts_[size_] = first;
  size_ += end - first;
}

int64_t Stretches::operator()(int64_t position) const {
  const auto [start, first] = *std::prev(firsts_.upper_bound(position));
  return first + position - start;
}

DatasetPtr Stretches::of(DatasetPtr whole, std::vector<int64_t> recording_starts) const {
  return subset(std::move(whole), size_, *this, std::move(recording_starts));
}

DatasetPtr windows(const DatasetPtr& rows, int64_t length, int64_t stride) {
  require_size(*rows, "window");
  DatasetPtr all = std::make_shared<Windows>(rows, length, stride);
  if (all->size() > 0) return all;
  throw invalid("window = ", length, " is longer than ",
                rows->recording_starts().size() > 1 ? "every recording"
                                                    : cat("the ", rows->size(), " rows at hand"))
      .at(name_of(*rows));
}

}  // namespace nntrainer
