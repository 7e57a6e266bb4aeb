#include <atomic>
#include <cstdlib>
#include <new>

#include "support/reference.h"

namespace {

std::atomic<int64_t> allocations = 0;

}  // namespace

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZER_OWNS_NEW
#endif
#endif

#ifdef SANITIZER_OWNS_NEW
extern "C" void __sanitizer_malloc_hook(const volatile void* /*memory*/, size_t /*bytes*/) {
  ++allocations;
}
#else
// Every Tensor's storage comes with a call of this too, for its owner.
void* operator new(size_t bytes) {
  ++allocations;
  void* memory = std::malloc(bytes == 0 ? 1 : bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
#endif

namespace nntrainer::test {

int64_t count_allocations(const std::function<void()>& action) {
  const int64_t before = allocations;
  action();
  return allocations - before;
}

}  // namespace nntrainer::test
