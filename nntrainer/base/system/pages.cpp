#include "base/system/pages.h"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace nntrainer {

Pages::Pages(int64_t bytes) {
  const auto length = static_cast<size_t>(std::max<int64_t>(bytes, 1));
  void* first = std::cmp_less(length, bytes) ? MAP_FAILED
                                             : mmap(nullptr, length, PROT_READ | PROT_WRITE,
                                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (first == MAP_FAILED) throw Error(Code::kOutOfMemory, "out of memory for ", bytes, " bytes");
  first_ = {first, [length](void* pages) { munmap(pages, length); }};
}

void return_freed_memory() {
#if defined(__GLIBC__)
  malloc_trim(0);
#endif
}

}  // namespace nntrainer
