#include "data/recordings/recordings.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "data/samples/permutation.h"

namespace nntrainer {
namespace {

constexpr int64_t kMostNumbers = int64_t{1} << 26;  // in one recording

/// Each is filled up to the longest with NaN, as are labels for each step. The rows hold doubles.
class Recordings final : public Dataset {
 public:
  Recordings(DatasetPtr rows, const SampleLayout& model) : rows_(std::move(rows)) {
    describe_like(*rows_);
    size_ = std::ssize(rows_->recording_starts());
    const Field& input = model.inputs.front();
    const int64_t columns = layout_.inputs.front().shape.count();
    for (int64_t index = 0; index < size_; ++index) {
      steps_ = std::max(steps_, length(index));
      if (length(index) * columns > kMostNumbers) {
        throw invalid("the recording that starts here is past the limit of ", kMostNumbers,
                      " numbers; cut it with window")
            .at(rows_->place(start(index), 0));
      }
      if (input.is_padded || length(index) == input.shape[1]) continue;
      throw invalid("the recording that starts here has ", length(index), " rows, but ", input.name,
                    " takes ", input.shape[1], "; use input_shape = 1:-1:", columns,
                    " for any length, or cut it with window")
          .at(rows_->place(start(index), 0));
    }
    layout_.inputs.front().shape = {1, steps_, columns};
    for (size_t k = 0; k < layout_.labels.size(); ++k) {
      Field& label = layout_.labels[k];
      const Field wanted = k < model.labels.size() ? model.labels[k] : Field();
      const bool by_step =
          label.holds_doubles && wanted.shape.rank() == 3 && wanted.shape[1] == input.shape[1];
      labels_.push_back({label.bytes(), by_step,
                         !by_step && (is_probability(wanted.target) || !class_names_.empty())});
      const int64_t width = label.shape.count();
      if (by_step) label.shape = width == 1 ? Shape{1, steps_} : Shape{1, steps_, width};
    }
  }

  bool read(int64_t index, SampleBuffers sample) override {
    const int64_t row_bytes = rows_->layout().inputs.front().bytes();
    buffers_.assign(sample.begin(), sample.end());
    for (int64_t step = 0; step < length(index); ++step) {
      buffers_[0] = static_cast<char*>(sample[0]) + step * row_bytes;
      for (size_t k = 0; k < labels_.size(); ++k) {
        if (labels_[k].by_step)
          buffers_[k + 1] = static_cast<char*>(sample[k + 1]) + step * labels_[k].bytes;
      }
      rows_->read(start(index) + step, buffers_);
      require_one_class(sample, index, step);
    }
    pad(sample[0], row_bytes, length(index));
    for (size_t k = 0; k < labels_.size(); ++k) {
      if (labels_[k].by_step) pad(sample[k + 1], labels_[k].bytes, length(index));
    }
    return index + 1 < size_;
  }

  std::string place(int64_t index, size_t field) const override {
    return cat("the recording from ", rows_->place(start(index), field));
  }

  std::string sample_file(int64_t index) const override { return rows_->sample_file(start(index)); }

 private:
  struct Label {
    int64_t bytes;  // in a row
    bool by_step;
    bool is_class;
  };

  int64_t start(int64_t index) const { return rows_->recording_starts()[index]; }
  int64_t length(int64_t index) const { return rows_->recording_end(index) - start(index); }

  void pad(void* field, int64_t row_bytes, int64_t rows) const {
    const int64_t width = row_bytes / int64_t{sizeof(double)};
    std::fill_n(static_cast<double*>(field) + rows * width, (steps_ - rows) * width, NAN);
  }

  void require_one_class(SampleBuffers sample, int64_t index, int64_t step) {
    if (labels_.empty() || !labels_[0].is_class) return;
    const std::string_view label(static_cast<const char*>(sample[1]), labels_[0].bytes);
    if (step == 0) first_label_ = label;
    if (label == first_label_) return;
    throw invalid("the label changes inside a recording; correct group_column, cut the ",
                  "recordings with window, or let the model answer for each step")
        .at(rows_->place(start(index) + step, 1));
  }

  DatasetPtr rows_;
  int64_t steps_ = 0;
  std::vector<Label> labels_;
  std::string first_label_;
  std::vector<void*> buffers_;
};

/// Some stretches of rows, each of which is a recording.
struct Side {
  Stretches rows;
  std::vector<int64_t> starts;

  void add(int64_t first, int64_t end) {
    if (first == end) return;
    starts.push_back(rows.size());
    rows.add(first, end);
  }
};

struct ClassTally {
  int64_t rows = 0;
  int64_t validating = 0;  // rows
  int64_t training = 0;    // recordings
};

}  // namespace

DatasetPtr join_recordings(DatasetPtr rows, const SampleLayout& model,
                           const Preprocessing& preprocessing) {
  if (rows->recording_starts().empty() || preprocessing.window > 0 || model.inputs.size() != 1 ||
      rows->layout().inputs.size() != 1 || model.inputs[0].shape.rank() != 3 ||
      element_count(model.inputs) == element_count(rows->layout().inputs)) {
    return rows;
  }
  return std::make_shared<Recordings>(std::move(rows), model);
}

Split split_recordings(const DatasetPtr& rows, double share, int64_t window, const Random& random,
                       const Field* label) {
  const std::vector<int64_t>& starts = rows->recording_starts();
  std::optional<ClassReader> class_of;
  if (ClassReader::applies(*rows, label)) class_of.emplace(*rows);
  std::vector<std::map<int64_t, int64_t>> contents(starts.size());  // rows by class
  std::map<int64_t, ClassTally> classes;
  for (size_t k = 0; k < starts.size(); ++k) {
    for (int64_t row = starts[k] + window - 1; row < rows->recording_end(k); ++row)
      ++contents[k][class_of ? (*class_of)(row) : 0];
    for (const auto& [number, count] : contents[k]) {
      classes[number].rows += count;
      ++classes[number].training;
    }
  }

  std::vector<int64_t> cuts(starts.size());  // where each recording's rows for validation start
  const Permutation order(std::ssize(starts), random);
  for (int64_t position = 0; position < std::ssize(starts); ++position) {
    const int64_t k = order[position];
    const int64_t end = cuts[k] = rows->recording_end(k);
    bool is_wanted = false;
    bool is_spare = true;
    for (const auto& [number, count] : contents[k]) {
      const ClassTally& tally = classes[number];
      is_wanted |= tally.validating == 0 || static_cast<double>(2 * tally.validating + count) <=
                                                2 * share * static_cast<double>(tally.rows);
      is_spare &= tally.training > 1;
    }
    if (is_wanted && is_spare) {
      cuts[k] = starts[k];
      for (const auto& [number, count] : contents[k]) {
        classes[number].validating += count;
        --classes[number].training;
      }
    } else if (contents[k].size() == 1 && classes[contents[k].begin()->first].validating == 0) {
      const int64_t tail =
          std::max<int64_t>(window, std::llround(share * static_cast<double>(end - starts[k])));
      if (end - tail - starts[k] >= window) cuts[k] = end - tail;
    }
  }

  Side train;
  Side valid;
  for (size_t k = 0; k < starts.size(); ++k) {
    train.add(starts[k], cuts[k]);
    valid.add(cuts[k], rows->recording_end(k));
  }
  if (valid.starts.empty()) {
    throw invalid("valid_split = ", share, " finds no recording that training can spare; give ",
                  "each class more, or give a [valid_set]")
        .at(name_of(*rows));
  }
  return {train.rows.of(rows, std::move(train.starts)),
          valid.rows.of(rows, std::move(valid.starts))};
}

}  // namespace nntrainer
