#include "data/samples/split.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "base/error.h"
#include "data/samples/batch_reader.h"
#include "data/samples/class_names.h"
#include "data/samples/permutation.h"

namespace nntrainer {
namespace {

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

/// A shuffle whose first `size` samples train and whose others validate.
struct Sides {
  Permutation order;
  int64_t size;
  std::map<int64_t, int64_t> moved{};  // by position, in place of the order's

  int64_t at(int64_t position) const {
    const auto found = moved.find(position);
    return found != moved.end() ? found->second : order[position];
  }

  void swap(int64_t a, int64_t b) {
    const int64_t first = at(a);
    moved[a] = at(b);
    moved[b] = first;
  }
};

/// By class, among the positions from `first` to before `end`. It stops once `room` have shown.
std::map<int64_t, int64_t> count_classes(ClassReader& class_of, const Sides& sides, int64_t first,
                                         int64_t end, size_t room) {
  std::map<int64_t, int64_t> counts;
  for (; first < end && counts.size() < room; ++first) ++counts[class_of(sides.at(first))];
  return counts;
}

void give_training_each_class(Dataset& samples, Sides& sides, size_t room, double share) {
  ClassReader class_of(samples);
  std::map<int64_t, int64_t> counts = count_classes(class_of, sides, 0, sides.size, room);
  int64_t spare = sides.size;
  for (int64_t k = sides.size; k < samples.size() && counts.size() < room; ++k) {
    if (!counts.emplace(class_of(sides.at(k)), 1).second) continue;
    do {
      if (--spare < 0) throw lost_class(samples, share, sides.at(k));
    } while (counts[class_of(sides.at(spare))] == 1);
    --counts[class_of(sides.at(spare))];
    sides.swap(spare, k);
  }
}

/// Each class that training has twice. Validation grows only if it has no sample to spare.
void give_validation_each_class(Dataset& samples, Sides& sides, size_t room) {
  ClassReader class_of(samples);
  std::map<int64_t, int64_t> counts =
      count_classes(class_of, sides, sides.size, samples.size(), room);
  std::set<int64_t> seen;
  int64_t spare = samples.size() - 1;
  for (int64_t k = sides.size; k-- > 0 && counts.size() < room;) {
    const int64_t number = class_of(sides.at(k));
    if (counts.contains(number) || seen.insert(number).second) continue;
    counts[number] = 1;
    while (spare >= sides.size && counts[class_of(sides.at(spare))] == 1) --spare;
    if (spare >= sides.size) --counts[class_of(sides.at(spare))];
    sides.swap(k, spare >= sides.size ? spare : --sides.size);
  }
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

bool ClassReader::applies(const Dataset& samples, const Field* label) {
  if (label == nullptr || samples.layout().labels.empty() || !is_known(label->shape)) return false;
  const int64_t given = samples.layout().labels.front().shape.count();
  const int64_t width = label->shape.count();
  const bool classes = is_probability(label->target) || !samples.class_names().empty();
  return decision_width(label->shape) == width && (given == width ? classes : given == 1);
}

ClassReader::ClassReader(Dataset& samples)
    : samples_(samples),
      reader_(samples, 1),
      numbers_(samples.layout().labels.front().shape.count()) {}

int64_t ClassReader::operator()(int64_t index) {
  reader_.start(index, std::nullopt);
  decode_numbers(samples_.layout().labels.front().format(), reader_.next().labels.front().raw(),
                 std::ssize(numbers_), numbers_.data());
  return numbers_.size() == 1 ? std::llround(numbers_[0])
                              : chosen_class(numbers_.data(), std::ssize(numbers_));
}

Split split_at_random(const DatasetPtr& samples, double share, const Random& random,
                      const Field* label) {
  Sides sides{{samples->size(), random}, training_size(*samples, share)};
  if (ClassReader::applies(*samples, label)) {
    give_training_each_class(*samples, sides, class_room(*label), share);
    give_validation_each_class(*samples, sides, class_room(*label));
  }
  const auto part = [&](int64_t first, int64_t end) {
    return subset(samples, end - first,
                  [=](int64_t position) { return sides.at(first + position); });
  };
  return {part(0, sides.size), part(sides.size, samples->size())};
}

Split split_windows(const DatasetPtr& rows, double share, int64_t length, int64_t stride,
                    const Field* label) {
  if (!ClassReader::applies(*rows, label)) return split_last_rows(rows, share, length, stride);
  const DatasetPtr all = windows(rows, length, stride);
  ClassReader class_of_row(*rows);
  const auto class_of = [&](int64_t window) { return class_of_row(window * stride + length - 1); };
  std::map<int64_t, int64_t> left;  // by class, the windows before those for validation
  for (int64_t k = 0; k < all->size(); ++k) ++left[class_of(k)];
  for (auto& [number, count] : left)
    count -= std::min(std::max<int64_t>(1, part_of(count, share)), count - 1);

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
