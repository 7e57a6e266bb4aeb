#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/system/log.h"
#include "base/system/pages.h"
#include "classes/class_fitting.h"
#include "data/samples/class_names.h"
#include "layers/class_library.h"
#include "model/trained.h"
#include "model/training/class_memory.h"
#include "model/training/passes.h"
#include "model/training/preparation.h"
#include "model/weights/meaning.h"

namespace nntrainer {
namespace {

// Of each class, to measure from.
constexpr int64_t kMostKept = 256;
constexpr int64_t kLeastKept = 8;
constexpr int64_t kRoomWithoutBudget = 256 << 20;
constexpr int64_t kPageBytes = 32 << 10;  // two of the largest on a phone
/// For each class and feature: the statistics three times, and their text while it is written.
constexpr int64_t kBytesPerCell = 160;
/// Of each old class. Fewer would be learnt by heart.
constexpr int64_t kLeastRehearsed = 64;

int64_t label_width(const Model& model) { return model.network().labels[0].value.dim(-1).value(); }
int64_t class_count(const Model& model) { return std::max<int64_t>(2, label_width(model)); }
int64_t feature_width(const Model& model) { return model.network().features.dim(-1).value(); }

/// -1 for a label that is not scored.
int64_t class_of(const Tensor& labels, int64_t row) {
  const int64_t width = labels.count() / labels.shape()[0];
  const float* label = labels.data() + row * width;
  const int64_t chosen = chosen_class(label, width);
  return std::isnan(*label) || (width > 1 && label[chosen] == 0) ? -1 : chosen;
}

using FeatureSink = std::function<void(const float* features, const Tensor& labels, int64_t row)>;

void for_each_sample(Model& model, Dataset& samples, int64_t batch_size,
                     const std::atomic<bool>& cancelled, const FeatureSink& sink) {
  Model front = model.up_to_head();
  plan_batches(front, Task::kPredict, samples, batch_size);
  for (Batches reader = unordered_batches(front, samples, batch_size);
       !reader.done() && !cancelled;) {
    const Batch& batch = reader.next();
    const Tensor& features = front.predict(batch).front();
    for (int64_t row = 0; row < features.shape()[0]; ++row)
      sink(features.data() + row * features.shape()[-1], batch.labels.front(), row);
  }
}

/// An even choice of each class's features, by reservoir sampling.
struct Choice {
  Pages pages;
  std::vector<ClassRows> rows;

  Choice(Model& model, Dataset& samples, int64_t batch_size, int64_t kept,
         const std::atomic<bool>& cancelled)
      : pages(class_count(model) * kept * feature_width(model) * size_of(DType::kF32)),
        rows(class_count(model)) {
    const int64_t width = feature_width(model);
    std::vector<int64_t> seen(rows.size());
    for_each_sample(
        model, samples, batch_size, cancelled,
        [&](const float* features, const Tensor& labels, int64_t row) {
          const int64_t c = class_of(labels, row);
          if (c < 0) return;
          const int64_t count = ++seen[c];
          rows[c] = ClassRows(pages.as<float>() + c * kept * width, std::min(count, kept) * width);
          const auto place =
              count <= kept ? count - 1 : static_cast<int64_t>(Random(c).below(count, count));
          if (place < kept) std::copy_n(features, width, &rows[c][place * width]);
        });
  }
};

/// The features of real samples, and then drawn ones of the classes that those lack.
class Rehearsal final : public Dataset {
 public:
  Rehearsal(Model& model, Dataset& samples, int64_t batch_size,
            const std::atomic<bool>& cancelled) {
    layout_ = {{{"the features", DType::kF32, {1, 1, feature_width(model)}}},
               samples.layout().labels};
    const int64_t label_bytes = layout_.labels[0].bytes();
    for_each_sample(model, samples, batch_size, cancelled,
                    [&](const float* features, const Tensor& labels, int64_t row) {
                      real_.append(features, layout_.inputs[0].bytes());
                      real_.append(labels.raw() + row * label_bytes, label_bytes);
                      ++real_count_;
                    });
    size_ = real_count_;
  }

  void add(std::shared_ptr<const ClassStatistics> statistics, std::vector<int64_t> classes,
           int64_t each, const Random& random) {
    size_ += each * std::ssize(classes);
    statistics_ = std::move(statistics);
    classes_ = std::move(classes);
    random_ = random;
  }

  bool read(int64_t index, SampleBuffers sample) override {
    const int64_t bytes = layout_.inputs[0].bytes();
    const Field& label = layout_.labels[0];
    if (index < real_count_) {
      real_.read(index * (bytes + label.bytes()), sample[0], bytes);
      real_.read(index * (bytes + label.bytes()) + bytes, sample[1], label.bytes());
    } else {
      const int64_t c = classes_[(index - real_count_) % classes_.size()];
      draw_features(statistics_->classes[c], random_.fork(index), static_cast<float*>(sample[0]));
      const std::span one_hot(static_cast<float*>(sample[1]), label.shape.count());
      std::ranges::fill(one_hot, 0.0F);
      one_hot.size() == 1 ? one_hot[0] = static_cast<float>(c) : one_hot[c] = 1;
    }
    return index + 1 < size_;
  }

 private:
  Spool real_;
  int64_t real_count_ = 0;
  std::shared_ptr<const ClassStatistics> statistics_;
  std::vector<int64_t> classes_;
  Random random_{0};
};

class Memory final : public ClassMemory {
 public:
  Memory(Model& model, const Meaning& meaning, Dataset& samples, int64_t batch_size)
      : model_(model), batch_size_(batch_size), head_alone_(trains_head_alone(model)) {
    if (meaning.statistics) {
      stored_ = meaning.statistics;
      earlier_ = std::make_shared<ClassStatistics>(ClassStatistics::from_json(*stored_));
      if (std::ssize(earlier_->unit) != feature_width(model))
        throw invalid("the stored statistics of the classes are those of another model");
    }
    if (meaning.old_classes > 0 || earlier_) find_absent(meaning, samples);
    const bool rejects = model.settings().has("reject");
    if (rejects || head_alone_) claim_memory(samples.size(), rejects || !absent_.empty());
  }

  bool measures() const override { return kept_per_class_ > 0; }
  StoredStatistics measure(const Workload& workload,
                           const std::atomic<bool>& cancelled) const override;
  Workload with_rehearsal(const Workload& workload, const std::atomic<bool>& cancelled) override;

 private:
  void find_absent(const Meaning& meaning, Dataset& samples);
  void claim_memory(int64_t samples, bool is_needed);

  Model& model_;
  int64_t batch_size_;
  bool head_alone_;
  StoredStatistics stored_;
  std::shared_ptr<const ClassStatistics> earlier_;  // the same, read
  std::vector<int64_t> absent_;                     // the classes to rehearse
  int64_t present_ = 0;                             // how many others
  int64_t kept_per_class_ = 0;                      // samples, to measure from
  std::optional<Reservation> reserved_;
  std::optional<Model> head_;
};

void Memory::find_absent(const Meaning& meaning, Dataset& samples) {
  // Centroids forget nothing.
  const std::vector<Port>& labels = model_.network().labels;
  if (labels.size() != 1 || model_.network().layers.back().type == "centroid_knn" ||
      samples.layout().labels[0].shape.count() != label_width(model_)) {
    return;
  }
  std::vector<double> counts(class_count(model_));
  for (BatchReader reader(samples, 1); !reader.done();) {
    const Tensor& label = reader.next().labels.front();
    for (int64_t c = 0; c < std::ssize(counts); ++c)
      counts[c] += label.count() > 1 ? label.data()[c] > 0 : class_of(label, 0) == c;
  }
  // A few samples beside many of a new class do not save an old one.
  const double few = std::ranges::max(counts) / 4;
  std::vector<std::string> lost;
  for (int64_t c = 0; c < std::ssize(counts); ++c) {
    if (earlier_ && earlier_->has(c) &&
        counts[c] < std::min(few, static_cast<double>(earlier_->classes[c].samples))) {
      absent_.push_back(c);
    } else if (counts[c] > 0) {
      ++present_;
    } else if (c < meaning.old_classes && !earlier_) {
      lost.push_back(class_name(meaning.preprocessing->classes, c));
    }
  }
  if (lost.empty()) return;
  throw invalid(
      "these samples lack the old classes ", some_of(lost), ", which would be forgotten, ",
      head_alone_ ? "since the weights hold no statistics of them; give some samples of each"
                  : "since their features are not frozen; give some samples of each, or "
                    "train only a last layer with a softmax from the start");
}

void Memory::claim_memory(int64_t samples, bool is_needed) {
  const int64_t cells = class_count(model_) * feature_width(model_);
  if (cells > ClassStatistics::kMostCells) {
    if (!is_needed) return;
    throw invalid("statistics of the classes are kept for at most ", ClassStatistics::kMostCells,
                  " classes times features, but the head has ", cells);
  }
  const int64_t row_bytes =
      (cells * (head_alone_ ? 1 : 2) + feature_width(model_)) * size_of(DType::kF32);
  int64_t room = kRoomWithoutBudget;
  // Pages that no sample reaches are never resident, but each class rounds its own up.
  const int64_t most_bytes =
      samples == kUnknown || !head_alone_
          ? kMostKept * row_bytes
          : (samples + kMostKept) * feature_width(model_) * size_of(DType::kF32) +
                class_count(model_) * kPageBytes;
  if (model_.settings().has("memory_budget")) {
    // Unless the run needs them, they leave room for the fastest plan and the cache of features.
    const int64_t batch_size = samples == kUnknown ? batch_size_ : std::min(batch_size_, samples);
    const MemoryUse use = model_.memory(Task::kTrain, batch_size);
    const int64_t cache = std::max<int64_t>(samples, 0) *
                          (feature_width(model_) + label_width(model_)) * size_of(DType::kF32);
    room = model_.settings().integer("memory_budget") - use.total() - use.plans -
           (head_alone_ ? cache : 0);
  }
  room -= cells * kBytesPerCell;
  const int64_t kept =
      std::min(kMostKept, (room >= most_bytes ? kRoomWithoutBudget : room) / row_bytes);
  if (kept < kLeastKept && !is_needed)
    return log_info("memory_budget has no room for statistics of the classes");
  kept_per_class_ = std::max(kept, kLeastKept);
  reserved_.emplace(model_,
                    cells * kBytesPerCell + std::min(most_bytes, kept_per_class_ * row_bytes));
}

StoredStatistics Memory::measure(const Workload& workload,
                                 const std::atomic<bool>& cancelled) const {
  Choice train(workload.model, *workload.train, batch_size_, kept_per_class_, cancelled);
  for (const ClassRows rows : train.rows) {
    if (find_non_finite(rows.data(), std::ssize(rows))) return stored_;  // which a step reports
  }
  for (const int64_t c : absent_) train.rows[c] = {};
  // Features that have trained lie closer to their means than those of other samples will.
  std::optional<Choice> valid;
  if (!head_alone_ && workload.valid)
    valid.emplace(workload.model, *workload.valid, batch_size_, kept_per_class_, cancelled);
  if (cancelled || std::ranges::all_of(train.rows, &ClassRows::empty)) return stored_;
  ClassStatistics statistics = earlier_ ? *earlier_ : ClassStatistics();
  fit_classes(statistics, feature_width(model_), train.rows,
              valid ? valid->rows : std::span<const ClassRows>());
  return std::make_shared<std::string>(statistics.to_json());
}

Workload Memory::with_rehearsal(const Workload& workload, const std::atomic<bool>& cancelled) {
  if (absent_.empty()) return workload;
  log_info("rehearsing the ", absent_.size(), " classes that the samples lack");
  const Random random = Random(model_.settings().integer("seed")).fork("rehearsal");
  const auto mixed = [&](const DatasetPtr& samples, int64_t least) -> DatasetPtr {
    if (!samples) return nullptr;
    const auto all = std::make_shared<Rehearsal>(workload.model, *samples, batch_size_, cancelled);
    all->add(earlier_, absent_, std::max(least, all->size() / std::max<int64_t>(present_, 1)),
             random.fork(least));
    return all;
  };
  return {head_.emplace(model_.head_alone()), mixed(workload.train, kLeastRehearsed),
          mixed(workload.valid, 1)};
}

Value rejected(const std::string& statistics, Value features, double share) {
  return ClassStatistics::from_json(statistics).rejected(features, share);
}

std::unique_ptr<ClassMemory> remember(Model& model, const Meaning& meaning, Dataset& samples,
                                      int64_t batch_size) {
  return std::make_unique<Memory>(model, meaning, samples, batch_size);
}

}  // namespace
}  // namespace nntrainer

extern "C" const void* nntrainer_classes() {
  static constexpr nntrainer::ClassLibrary kCalls{nntrainer::rejected, nntrainer::remember};
  return &kCalls;
}
