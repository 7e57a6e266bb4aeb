#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace nntrainer {

/// What a reader may hold under any limit, as one of its fixed buffers.
inline constexpr int64_t kUncountedBytes = 256 << 10;

/// Throws unless `task`, such as "decoding it", may hold that many bytes under a request's `limit`.
void require_memory(int64_t bytes, int64_t limit, std::string_view task);

/// Zeroed memory that goes back to the system with the object. `malloc` would keep it.
class Pages {
 public:
  explicit Pages(int64_t bytes);

  template <typename T>
  T* as() const {
    return static_cast<T*>(first_.get());
  }

 private:
  std::shared_ptr<void> first_;
};

}  // namespace nntrainer
