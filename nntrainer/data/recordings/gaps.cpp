#include "data/recordings/gaps.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/system/file.h"
#include "base/system/log.h"
#include "data/preprocessing/statistics.h"
#include "data/samples/batch_reader.h"

namespace nntrainer {
namespace {

std::span<double> numbers_of(const Field& field, const Tensor& sample, std::vector<double>& room) {
  room.resize(field.shape.count());
  decode_numbers(field.format(), sample.raw(), std::ssize(room), room.data());
  return room;
}

bool has_gap(std::span<const double> numbers) {
  return std::ranges::any_of(numbers, [](double x) { return std::isnan(x); });
}

/// Without the rows of NaN behind a recording.
std::span<double> without_padding(std::span<double> numbers, int64_t row) {
  int64_t count = std::ssize(numbers);
  while (count > 0 && std::isnan(numbers[count - 1])) --count;
  return numbers.first(round_up(std::max<int64_t>(count, 1), row));
}

/// Mended once, in order, since a gap may need any number of samples before it.
class Mended final : public Dataset {
 public:
  Mended(DatasetPtr source, const SampleLayout& model, const Preprocessing& preprocessing)
      : source_(std::move(source)), means_(preprocessing.means), way_(preprocessing.missing) {
    require_size(*source_, "missing");
    describe_like(*source_);
    size_t groups = 0;
    for (Field& field : layout_.inputs) {
      if (field.format().is_float()) field = Field::of_doubles(field.name, field.shape);
      groups += ScalingGroups(field.shape).count;
    }
    if (means_.size() != groups) means_.assign(groups, NAN);
    for (const Field& field : layout_.fields()) field_bytes_.push_back(field.bytes());
    mend_all(model);
  }

  bool read(int64_t index, SampleBuffers sample) override {
    int64_t offset = index * record_bytes() + int64_t{sizeof(int64_t)};
    for (size_t k = 0; k < field_bytes_.size(); offset += field_bytes_[k++])
      records_.read(offset, sample[k], field_bytes_[k]);
    return index + 1 < size_;
  }

  std::string place(int64_t index, size_t field) const override {
    return source_->place(in_source(index), field);
  }

  std::string sample_file(int64_t index) const override {
    return source_->sample_file(in_source(index));
  }

 private:
  int64_t record_bytes() const {
    return std::accumulate(field_bytes_.begin(), field_bytes_.end(), int64_t{sizeof(int64_t)});
  }

  int64_t in_source(int64_t index) const {
    int64_t found = 0;
    records_.read(index * record_bytes(), &found, sizeof found);
    return found;
  }

  void mend_all(const SampleLayout& model) {
    const std::vector<int64_t>& starts = source_->recording_starts();
    auto next_start = starts.begin();
    bool starts_recording = false;
    size_ = 0;
    stand_ins_ = means_;
    for (BatchReader reader(*source_, 1); !reader.done();) {
      const int64_t index = reader.position();
      const bool is_start = next_start != starts.end() && *next_start == index;
      if (is_start) ++next_start;
      if (is_start || layout_.inputs.front().shape.rank() > 1) stand_ins_ = means_;
      starts_recording |= is_start;
      if (!mend(reader.next(), index, model)) continue;
      if (std::exchange(starts_recording, false)) recording_starts_.push_back(size_);
      ++size_;
    }
    if (size_ == 0) throw invalid("missing = drop leaves no sample").at(name_of(*source_));
    if (size_ < source_->size())
      log_info(name_of(*source_), ": dropped ", source_->size() - size_, " samples with gaps");
  }

  /// False if the sample is dropped.
  bool mend(const Batch& sample, int64_t index, const SampleLayout& model) {
    record_.assign(reinterpret_cast<const char*>(&index), sizeof index);
    double* stand_ins = stand_ins_.data();
    for (size_t k = 0; k < sample.inputs.size(); ++k) {
      const Field& field = source_->layout().inputs[k];
      const ScalingGroups groups(field.shape);
      const void* bytes = sample.inputs[k].raw();
      if (field.format().is_float()) {
        std::span<double> numbers = numbers_of(field, sample.inputs[k], numbers_);
        if (field.shape.rank() > 1 && k < model.inputs.size() && model.inputs[k].is_padded)
          numbers = without_padding(numbers, field.shape[-1]);
        if (way_ == "drop" && has_gap(numbers)) return false;
        fill(numbers, groups, stand_ins, index, k);
        bytes = numbers_.data();
      }
      record_.append(static_cast<const char*>(bytes), field_bytes_[k]);
      stand_ins += groups.count;
    }
    for (size_t k = 0; k < sample.labels.size(); ++k) {
      const Field& field = layout_.labels[k];
      if (way_ == "drop" && field.shape.rank() <= 1 &&
          has_gap(numbers_of(field, sample.labels[k], numbers_))) {
        return false;
      }
      record_.append(reinterpret_cast<const char*>(sample.labels[k].raw()), field.bytes());
    }
    records_.append(record_.data(), std::ssize(record_));
    return true;
  }

  void fill(std::span<double> numbers, const ScalingGroups& groups, double* stand_ins,
            int64_t index, size_t field) const {
    const bool follows = way_ == "previous";
    for (int64_t i = 0; i < std::ssize(numbers); ++i) {
      double& stand_in = stand_ins[i / groups.run % groups.count];
      if (!std::isnan(numbers[i])) {
        if (follows) stand_in = numbers[i];
      } else if (!std::isnan(stand_in)) {
        numbers[i] = stand_in;
      } else {
        throw invalid("number ", i + 1, " is missing, and the weights hold no mean for it; use ",
                      "those that training with missing = ", way_, " saved")
            .at(source_->place(index, field));
      }
    }
  }

  DatasetPtr source_;
  std::vector<double> means_;
  std::string way_;
  std::vector<double> stand_ins_;
  std::vector<double> numbers_;
  std::string record_;  // a sample's index in the source, and its fields
  std::vector<int64_t> field_bytes_;
  Spool records_;
};

}  // namespace

std::vector<double> measure_means(Dataset& samples) {
  require_size(samples, "missing");
  std::vector<Moments> moments;
  std::vector<double> numbers;
  for (BatchReader reader(samples, 1); !reader.done();) {
    const Batch& sample = reader.next();
    size_t first = 0;
    for (size_t k = 0; k < sample.inputs.size(); ++k) {
      const Field& field = samples.layout().inputs[k];
      const ScalingGroups groups(field.shape);
      moments.resize(std::max<size_t>(moments.size(), first + groups.count));
      numbers_of(field, sample.inputs[k], numbers);
      for (int64_t i = 0; i < std::ssize(numbers); ++i) {
        if (std::isfinite(numbers[i]))
          moments[first + i / groups.run % groups.count].add(numbers[i]);
      }
      first += groups.count;
    }
  }
  numbers.clear();
  for (const Moments& group : moments) numbers.push_back(group.mean);
  return numbers;
}

DatasetPtr without_gaps(DatasetPtr samples, const SampleLayout& model,
                        const Preprocessing& preprocessing) {
  return std::make_shared<Mended>(std::move(samples), model, preprocessing);
}

}  // namespace nntrainer
