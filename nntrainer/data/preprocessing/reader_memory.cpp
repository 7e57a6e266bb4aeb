#include "data/preprocessing/reader_memory.h"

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

}  // namespace nntrainer
