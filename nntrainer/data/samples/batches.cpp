#include "data/samples/batches.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <thread>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/system/process.h"

namespace nntrainer {

/// A ring of copies of the reader's batches.
class Batches::Ahead {
 public:
  struct Slot {
    Batch batch;
    std::vector<int64_t> indices;
    int64_t position = 0;
    bool done = false;
  };

  explicit Ahead(BatchReader& reader) : reader_(reader) {
    const SampleLayout& layout = reader.samples().layout();
    for (const Field& field : layout.fields())
      slot_bytes_ += round_up(field.bytes() * std::ssize(reader.indices()), kAlignment);
    const Batch shaped{std::vector<Tensor>(layout.inputs.size()),
                       std::vector<Tensor>(layout.labels.size())};
    slots_.resize(std::clamp<int64_t>(kRingBytes / (slot_bytes_ + 1), 1, kMostSlots),
                  {shaped, reader.indices()});
    pages_.emplace(slot_bytes_ * std::ssize(slots_));
    thread_ = start_thread([this] { read_all(); });
  }

  ~Ahead() {
    change([&] { is_stopping_ = true; });
    thread_.join();
  }

  Ahead(const Ahead&) = delete;
  Ahead& operator=(const Ahead&) = delete;

  /// In the child of a fork that a callback has made.
  bool is_lost() const { return forks_ != fork_count(); }

  /// It holds until the next call.
  const Slot& take() {
    if (is_lost()) throw invalid("the process was forked during this call; call it again");
    std::unique_lock lock(mutex_);
    released_ = taken_;
    // Waking a thread takes longer than a small step, so each side lets the other do half of the
    // ring at once.
    if (2 * (filled_ - released_) <= slots_.size()) changed_.notify_all();
    const auto has_enough = [&] { return filled_ >= awaited_ || has_ended_; };
    if (filled_ == taken_) {
      awaited_ = taken_ + (slots_.size() + 1) / 2;
      changed_.wait_for(lock, kPatience, has_enough);
      awaited_ = taken_ + 1;
      changed_.wait(lock, has_enough);
    }
    if (filled_ == taken_) std::rethrow_exception(error_);
    return slots_[taken_++ % slots_.size()];
  }

 private:
  static constexpr int64_t kRingBytes = 1 << 20;
  static constexpr int64_t kMostSlots = 256;
  static constexpr std::chrono::milliseconds kPatience{5};

  void change(const auto& body) {
    const std::lock_guard lock(mutex_);
    body();
    changed_.notify_all();
  }

  bool waits_for_room() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_stopping_ || filled_ - released_ < slots_.size(); });
    return !is_stopping_;
  }

  void copy(const Batch& batch, size_t place) {
    Slot& slot = slots_[place];
    std::byte* next = pages_->as<std::byte>() + place * slot_bytes_;
    const auto copied = [&](const Tensor& from) {
      std::memcpy(next, from.raw(), from.bytes());
      return Tensor::borrow(
          std::exchange(next, next + round_up(static_cast<int64_t>(from.bytes()), kAlignment)),
          from.shape(), from.dtype());
    };
    std::ranges::transform(batch.inputs, slot.batch.inputs.begin(), copied);
    std::ranges::transform(batch.labels, slot.batch.labels.begin(), copied);
    std::ranges::copy(reader_.indices(), slot.indices.begin());
    slot.position = reader_.position();
    slot.done = reader_.done();
  }

  void read_all() {
    try {
      while (!reader_.done()) {
        const Batch& batch = reader_.next();
        if (!waits_for_room()) return;
        copy(batch, filled_ % slots_.size());
        const std::lock_guard lock(mutex_);
        if (++filled_ == awaited_) changed_.notify_all();
      }
    } catch (...) {
      error_ = std::current_exception();
    }
    change([&] { has_ended_ = true; });
  }

  BatchReader& reader_;
  int forks_ = fork_count();
  int64_t slot_bytes_ = 0;
  std::vector<Slot> slots_;
  std::optional<Pages> pages_;
  std::mutex mutex_;
  std::condition_variable changed_;
  // Counts of batches.
  size_t filled_ = 0;
  size_t taken_ = 0;
  size_t released_ = 0;
  size_t awaited_ = 0;
  bool is_stopping_ = false;
  bool has_ended_ = false;
  std::exception_ptr error_;
  std::thread thread_;
};

Batches::Batches(BatchReader reader, bool may_read_ahead) : reader_(std::move(reader)) {
  const Dataset& samples = reader_.samples();
  if (may_read_ahead && samples.is_on_file() &&
      samples.size() - position_ > std::ssize(reader_.indices()) && available_cores() > 1)
    ahead_ = std::make_unique<Ahead>(reader_);
}

Batches::~Batches() {
  if (ahead_ && ahead_->is_lost()) std::ignore = ahead_.release();
}

const Batch& Batches::next() {
  if (!ahead_) {
    const Batch& batch = reader_.next();
    done_ = reader_.done();
    position_ = reader_.position();
    return batch;
  }
  const Ahead::Slot& slot = ahead_->take();
  done_ = slot.done;
  position_ = slot.position;
  indices_ = slot.indices.data();
  return slot.batch;
}

}  // namespace nntrainer
