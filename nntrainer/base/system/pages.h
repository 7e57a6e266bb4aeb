#pragma once

#include <cstdint>
#include <memory>

namespace nntrainer {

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

/// Makes `malloc` give back to the system what has been freed, where it would not by itself.
void return_freed_memory();

}  // namespace nntrainer
