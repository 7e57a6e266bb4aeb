#include "data/preprocessing/reader_memory.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/error.h"
#include "base/shape.h"

namespace nntrainer {

void require_memory(int64_t bytes, int64_t limit, std::string_view task) {
  const int64_t counted = bytes - kUncountedBytes;
  if (counted <= std::max<int64_t>(limit, 0)) return;
  throw Error(Code::kOutOfMemory, task, " needs ", ceil_div(counted - limit, 1024),
              "K more than memory_budget leaves free; raise the budget by that much");
}

Pages::Pages(int64_t bytes) {
  const auto length = static_cast<size_t>(std::max<int64_t>(bytes, 1));
  void* first = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (first == MAP_FAILED) throw Error(Code::kOutOfMemory, "out of memory for ", bytes, " bytes");
  first_ = {first, [length](void* pages) { munmap(pages, length); }};
}

}  // namespace nntrainer
