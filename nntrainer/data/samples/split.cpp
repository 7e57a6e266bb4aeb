#include "data/samples/split.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "base/error.h"
#include "data/samples/batch_reader.h"
#include "data/samples/class_names.h"
#include "data/samples/permutation.h"

namespace nntrainer {
namespace {

/// Some samples of another dataset.
class Subset final : public Dataset {
 public:
  Subset(DatasetPtr whole, int64_t size, std::function<int64_t(int64_t)> in_whole)
      : whole_(std::move(whole)), in_whole_(std::move(in_whole)) {
    describe_like(*whole_);
    size_ = size;
  }

  bool read(int64_t index, SampleBuffers sample) override {
    whole_->read(in_whole_(index), sample);
    return index + 1 < size_;
  }

  std::string place(int64_t index, size_t field) const override {
    return whole_->place(in_whole_(index), field);
  }

 private:
  DatasetPtr whole_;
  std::function<int64_t(int64_t)> in_whole_;
};

/// Rising stretches of indices, numbered through.
class Stretches {
 public:
  void add(int64_t first, int64_t end) {
    if (first >= end) return;
    if (size_ == 0 || (*this)(size_ - 1) + 1 != first) firsts_[size_] = first;
    size_ += end - first;
  }

  int64_t size() const { return size_; }
  int64_t operator()(int64_t position) const {
    const auto [start, first] = *std::prev(firsts_.upper_bound(position));
    return first + position - start;
  }
  DatasetPtr of(DatasetPtr whole) const {
    return std::make_shared<Subset>(std::move(whole), size_, *this);
  }

 private:
  std::map<int64_t, int64_t> firsts_;  // by position
  int64_t size_ = 0;
};

/// Tells a sample's class from its first label, as the source has it.
class ClassReader {
 public:
  static bool applies(const Dataset& samples, const Field* label) {
    if (label == nullptr || samples.layout().labels.empty() || !is_known(label->shape))
      return false;
    const int64_t given = samples.layout().labels.front().shape.count();
    const int64_t width = label->shape.count();
    const bool classes = is_probability(label->target) || !samples.class_names().empty();
    return decision_width(label->shape) == width && (given == width ? classes : given == 1);
  }

  explicit ClassReader(Dataset& samples)
      : samples_(samples),
        reader_(samples, 1),
        numbers_(samples.layout().labels.front().shape.count()) {}

  int64_t operator()(int64_t index) {
    reader_.start(index, std::nullopt);
    decode_numbers(samples_.layout().labels.front().format(), reader_.next().labels.front().raw(),
                   std::ssize(numbers_), numbers_.data());
    return numbers_.size() == 1 ? std::llround(numbers_[0])
                                : chosen_class(numbers_.data(), std::ssize(numbers_));
  }

 private:
  Dataset& samples_;
  BatchReader reader_;
  std::vector<float> numbers_;
};

int64_t part_of(int64_t count, double share) {
  return std::llround(share * static_cast<double>(count));
}

/// How many samples come before those for validation.
int64_t training_size(const Dataset& samples, double share) {
  require_size(samples, "valid_split");
  const int64_t size = samples.size() - std::max<int64_t>(1, part_of(samples.size(), share));
  if (size > 0) return size;
  throw invalid("valid_split = ", share, " leaves none of its ", samples.size(),
                " samples to train on")
      .at(name_of(samples));
}

Error lost_class(const Dataset& samples, double share, int64_t index) {
  return invalid("valid_split = ", share, " leaves nothing of this sample's class to train on; ",
                 "give it more samples, lower the share, or give a [valid_set]")
      .at(samples.place(index, samples.layout().inputs.size()));
}

/// By position in `order`, the samples that change sides so that the first `size` have each class.
std::map<int64_t, int64_t> swaps_for_classes(Dataset& samples, const Permutation& order,
                                             int64_t size, size_t room, double share) {
  ClassReader class_of(samples);
  std::map<int64_t, int64_t> counts;
  for (int64_t position = 0; position < size && counts.size() < room; ++position)
    ++counts[class_of(order[position])];
  std::map<int64_t, int64_t> swaps;
  int64_t spare = size;
  for (int64_t position = size; position < samples.size() && counts.size() < room; ++position) {
    if (!counts.emplace(class_of(order[position]), 1).second) continue;
    do {
      if (--spare < 0) throw lost_class(samples, share, order[position]);
    } while (counts[class_of(order[spare])] == 1);
    --counts[class_of(order[spare])];
    swaps[spare] = order[position];
    swaps[position] = order[spare];
  }
  return swaps;
}

Split split_last_rows(const DatasetPtr& rows, double share, int64_t length, int64_t stride) {
  const int64_t size = training_size(*rows, share);
  if (std::min(size, rows->size() - size) < length) {
    throw invalid("valid_split = ", share, " cuts the ", rows->size(),
                  " rows into a part that is shorter than window = ", length)
        .at(name_of(*rows));
  }
  Stretches train;
  Stretches valid;
  train.add(0, size);
  valid.add(size, rows->size());
  return {windows(train.of(rows), length, stride), windows(valid.of(rows), length, stride)};
}

}  // namespace

Split split_at_random(const DatasetPtr& samples, double share, const Random& random,
                      const Field* label) {
  const int64_t size = training_size(*samples, share);
  const Permutation order(samples->size(), random);
  std::map<int64_t, int64_t> swaps;
  if (ClassReader::applies(*samples, label))
    swaps = swaps_for_classes(*samples, order, size, class_room(*label), share);
  const auto part = [&](int64_t first, int64_t count) {
    return std::make_shared<Subset>(samples, count, [=](int64_t position) {
      const auto swapped = swaps.find(first + position);
      return swapped != swaps.end() ? swapped->second : order[first + position];
    });
  };
  return {part(0, size), part(size, samples->size() - size)};
}

Split split_windows(const DatasetPtr& rows, double share, int64_t length, int64_t stride,
                    const Field* label) {
  if (!ClassReader::applies(*rows, label)) return split_last_rows(rows, share, length, stride);
  const DatasetPtr all = windows(rows, length, stride);
  ClassReader class_of_row(*rows);
  const auto class_of = [&](int64_t window) { return class_of_row(window * stride + length - 1); };
  std::map<int64_t, int64_t> left;  // by class, the windows before those for validation
  for (int64_t k = 0; k < all->size(); ++k) ++left[class_of(k)];
  for (auto& [number, count] : left) count -= std::min(part_of(count, share), count - 1);

  const int64_t overlapping = (length - 1) / stride;  // windows on each side of one
  Stretches train;
  Stretches valid;
  int64_t clear_from = 0;
  for (int64_t k = 0; k < all->size(); ++k) {
    if (left[class_of(k)]-- > 0) continue;
    valid.add(k, k + 1);
    train.add(clear_from, k - overlapping);
    clear_from = k + overlapping + 1;
  }
  train.add(clear_from, all->size());
  if (valid.size() == 0) {
    throw invalid("valid_split = ", share, " keeps none of its ", all->size(), " windows")
        .at(name_of(*rows));
  }
  for (int64_t k = 0; k < train.size() && !left.empty(); ++k) left.erase(class_of(train(k)));
  for (int64_t k = 0; !left.empty(); ++k) {
    if (left.contains(class_of(k))) throw lost_class(*all, share, k);
  }
  return {train.of(all), valid.of(all)};
}

}  // namespace nntrainer
