#include "import/graph/exact_float.h"

#include "base/text.h"
#include "ops/elementwise.h"
#include "ops/guard.h"

namespace nntrainer {

Value exact_float(Value x, std::string_view what) {
  const Value y = cast(x, DType::kF32);
  if (!is_integer(x.dtype()) || size_of(x.dtype()) <= 2) return y;
  return guarded(y, equal(cast(y, x.dtype()), x),
                 cat(what, " has an integer that float32 would round; subtract an offset from it ",
                     "first, or Cast it to float"));
}

}  // namespace nntrainer
