#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>

#include "base/system/pages.h"

namespace nntrainer {

/// Spares short rows of a file a call of the system each. It holds a stretch of them while they are
/// read in order. Once they are not, it holds all, if they are few and there is no budget.
class RowWindow {
 public:
  explicit RowWindow(bool is_bounded) : is_bounded_(is_bounded) {}

  /// `fetch(offset, to, bytes)` reads from something that never changes before `end`.
  void read(int64_t offset, void* to, int64_t bytes, int64_t end, const auto& fetch) {
    const bool follows = offset >= last_ && offset - last_ <= kLongestRow;
    last_ = offset;
    if (offset < first_ || offset + bytes > first_ + held_) {
      const bool holds_all = !follows && !is_bounded_ && end <= kMostBytes &&
                             bytes <= kLongestHeldRow && ++jumps_ > kFewJumps;
      if (!holds_all && (!follows || bytes > kLongestRow)) return fetch(offset, to, bytes);
      const int64_t wanted = holds_all ? end : std::min(kStretchBytes, end - offset);
      held_ = 0;
      if (holds_all || !pages_) pages_.emplace(std::max(wanted, kStretchBytes));
      first_ = holds_all ? 0 : offset;
      fetch(first_, pages_->as<void>(), wanted);
      held_ = wanted;
    }
    std::memcpy(to, pages_->as<char>() + (offset - first_), bytes);
  }

 private:
  static constexpr int64_t kStretchBytes = 32 << 10;
  static constexpr int64_t kLongestRow = kStretchBytes / 4;
  static constexpr int64_t kMostBytes = 64 << 20;
  // A model takes longer over a longer row than the system does.
  static constexpr int64_t kLongestHeldRow = 512;
  static constexpr int64_t kFewJumps = 1024;

  bool is_bounded_;
  std::optional<Pages> pages_;
  int64_t first_ = 0;
  int64_t held_ = 0;
  int64_t last_ = 0;
  int64_t jumps_ = 0;
};

}  // namespace nntrainer
