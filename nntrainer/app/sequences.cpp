#include "app/sequences.h"

#include <algorithm>
#include <cmath>

#include "app/listed.h"
#include "base/error.h"

namespace nntrainer::app {
namespace {

/// The sequences of a column, whose steps all have `width` numbers.
class Sequences {
 public:
  /// A sequence of one axis is cut into steps of `flat_width`.
  Sequences(const Column& column, const std::string& name, int64_t flat_width)
      : each_(column.numbers) {
    if (each_.empty()) throw invalid(name, " holds no samples");
    for (int64_t index = 0; index < size(); ++index) {
      const Shape& shape = each_[index].shape;
      if (shape.rank() == 0 || shape.count() == 0)
        throw invalid("the sequence is empty").at(place_of(name, index));
      const int64_t width = shape.rank() > 1 ? shape.count() / shape[0] : flat_width;
      if (index == 0) width_ = width;
      if (width == width_ && shape.count() % width == 0) continue;
      throw invalid("the sequence is ", shape, ", but each step has ", width_, " numbers")
          .at(place_of(name, index));
    }
  }

  int64_t size() const { return std::ssize(each_); }
  int64_t width() const { return width_; }
  int64_t length(int64_t index) const { return each_[index].shape.count() / width_; }

  void read(int64_t index, int64_t first, int64_t steps, void* to) const {
    const Numbers& numbers = each_[index];
    decode_numbers(numbers.format,
                   static_cast<const char*>(numbers.data) + first * width_ * numbers.format.bytes,
                   steps * width_, static_cast<double*>(to));
  }

 private:
  std::span<const Numbers> each_;
  int64_t width_ = 1;
};

class Rows final : public Dataset {
 public:
  Rows(const Samples& samples, std::vector<DatasetPtr> labels, const SampleRequest& request)
      : inputs_(samples.inputs[0], "input 0", row_width(request)), labels_(std::move(labels)) {
    layout_.inputs = {Field::of_doubles("input 0", {inputs_.width()})};
    size_ = 0;
    for (int64_t index = 0; index < inputs_.size(); size_ += inputs_.length(index++))
      recording_starts_.push_back(size_);
    held_bytes_ = inputs_.size() * size_of(DType::kI64);
    for (size_t k = 0; k < labels_.size(); ++k) {
      by_step_.emplace_back();
      labels_[k] ? add_label(*labels_[k]) : add_steps(samples.labels[k], cat("label ", k));
    }
  }

  bool read(int64_t row, SampleBuffers sample) override {
    const int64_t index = sequence_of(row);
    const int64_t step = row - recording_starts_[index];
    inputs_.read(index, step, 1, sample[0]);
    for (size_t k = 0; k < labels_.size(); ++k) {
      if (const std::optional<Sequences>& steps = by_step_[k]) {
        steps->read(index, step, 1, sample[k + 1]);
      } else {
        labels_[k]->read(index, sample.subspan(k + 1));
      }
    }
    return row + 1 < size_;
  }

  std::string place(int64_t row, size_t field) const override {
    const int64_t index = sequence_of(row);
    return cat(place_of(layout_.fields()[field].name, index), " step ",
               row - recording_starts_[index] + 1);
  }

  std::string sample_file(int64_t row) const override { return cat(sequence_of(row)); }

 private:
  static int64_t row_width(const SampleRequest& request) {
    const Shape& shape = request.layout.inputs[0].shape;
    return std::max<int64_t>(1,
                             request.preprocessing.window > 0 ? request.row_inputs() : shape[-1]);
  }

  int64_t sequence_of(int64_t row) const {
    return std::ranges::upper_bound(recording_starts_, row) - recording_starts_.begin() - 1;
  }

  void require_one_each(int64_t count, const std::string& name) const {
    if (count != inputs_.size())
      throw invalid("it has ", count, " samples, but input 0 has ", inputs_.size()).at(name);
  }

  void add_label(const Dataset& label) {
    require_one_each(label.size(), name_of(label));
    if (layout_.labels.empty()) class_names_ = label.class_names();
    layout_.labels.push_back(label.layout().fields().front());
    held_bytes_ += label.held_bytes();
  }

  void add_steps(const Column& column, const std::string& name) {
    require_one_each(std::ssize(column.numbers), name);
    const int64_t width = column.numbers[0].shape.count() / inputs_.length(0);
    const Sequences& steps = by_step_.back().emplace(column, name, std::max<int64_t>(width, 1));
    for (int64_t index = 0; index < steps.size(); ++index) {
      if (steps.length(index) == inputs_.length(index)) continue;
      throw invalid("it has ", steps.length(index), " steps, but its input has ",
                    inputs_.length(index))
          .at(place_of(name, index));
    }
    layout_.labels.push_back(Field::of_doubles(name, {steps.width()}));
  }

  Sequences inputs_;
  std::vector<DatasetPtr> labels_;
  std::vector<std::optional<Sequences>> by_step_;
};

double filler(const Field& wanted, bool is_label) {
  if (is_label) return wanted.index_limit > 0 || is_probability(wanted.target) ? kNotScored : NAN;
  if (wanted.is_mask) return 0;
  return wanted.is_padded && can_be_scaled(wanted) ? NAN : static_cast<double>(wanted.pad_token);
}

}  // namespace

bool takes_recordings(const SampleRequest& request) {
  const std::vector<Field>& inputs = request.layout.inputs;
  if (inputs.size() != 1 || !can_be_scaled(inputs[0])) return false;
  const Shape& shape = inputs[0].shape;
  return request.preprocessing.window > 0 ||
         (shape.rank() == 3 && shape[0] == 1 && (inputs[0].is_padded || is_known(shape)));
}

DatasetPtr open_recordings(const Samples& samples, const std::vector<DatasetPtr>& labels,
                           const SampleRequest& request) {
  for (size_t k = 0; k < std::min(labels.size(), request.layout.labels.size()); ++k) {
    const Field& wanted = request.layout.labels[k];
    const bool by_step = request.preprocessing.window == 0 && wanted.shape.rank() == 3 &&
                         wanted.shape[1] == request.layout.inputs[0].shape[1];
    if (by_step && labels[k] && !is_known(wanted.shape))
      throw invalid("the model answers for each step, so give label ", k, " as sequences too");
    if (!by_step && !labels[k] && request.preprocessing.window == 0)
      throw invalid("the model answers for a whole sequence, so give label ", k, " once for each");
  }
  return std::make_shared<Rows>(samples, labels, request);
}

DatasetPtr open_padded(const Column& column, const std::string& name, const Field& wanted,
                       bool is_label, bool model_knows_padding) {
  const bool has_rows = !is_label && can_be_scaled(wanted) && wanted.shape.rank() > 1;
  const Sequences sequences(column, name, has_rows ? std::max<int64_t>(wanted.shape[-1], 1) : 1);
  const int64_t width = sequences.width();
  int64_t steps = 0;
  for (int64_t index = 0; index < sequences.size(); ++index) {
    steps = std::max(steps, sequences.length(index));
    if (model_knows_padding || sequences.length(index) == sequences.length(0)) continue;
    throw invalid("it has ", sequences.length(index), " steps and the first has ",
                  sequences.length(0), ", but the model has no mask and would take padding for ",
                  "samples; give one length at a time")
        .at(place_of(name, index));
  }
  if (model_knows_padding && is_known(wanted.shape)) {
    const bool are_classes = is_label && width == 1 && wanted.target == Target::kDistribution;
    steps = std::max(steps, wanted.shape.count() / (are_classes ? wanted.shape[-1] : width));
  }
  const auto fill = [=, rest = filler(wanted, is_label)](int64_t index, void* to) {
    std::fill_n(static_cast<double*>(to), steps * width, rest);
    sequences.read(index, 0, sequences.length(index), to);
  };
  const bool has_width = has_rows || column.numbers[0].shape.rank() > 1;
  return std::make_shared<Listed>(
      Field::of_doubles(name, has_width ? Shape{steps, width} : Shape{steps}), sequences.size(),
      fill);
}

}  // namespace nntrainer::app
