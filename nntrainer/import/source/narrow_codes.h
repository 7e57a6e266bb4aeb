#pragma once

#include "formats/tensor_source.h"

namespace nntrainer {

inline bool is_half_byte(StoredType type) {
  return type == StoredType::kI4 || type == StoredType::kU4;
}

/// With each 4-bit number in a byte of its own. A tensor of any other type stays as it is.
TensorSource widened(const TensorSource& tensor);
/// What `as_signed` takes from each number of that type.
int signed_offset(StoredType type);
/// Numbers of 4 or 8 bits, moved into the range of the signed type of that width.
TensorSource as_signed(const TensorSource& tensor);

}  // namespace nntrainer
