#pragma once

#include <functional>
#include <limits>
#include <variant>

#include "base/numbers.h"
#include "base/system/file.h"
#include "data/samples/dataset.h"

namespace nntrainer {

inline constexpr int64_t kMaxSampleElements = int64_t{1} << 26;

/// Runs at the first read, by when the header has been compared with the model and the labels.
using Unpack = std::function<Spool()>;

/// Row-major numbers, with the samples along axis 0.
struct StoredArray {
  std::string name;
  NumberFormat format;
  Shape shape;
  std::variant<InputFile, Spool, Unpack> bytes;
  int64_t offset = 0;
  bool is_bounded = true;  // as for `RowWindow`
};

/// The bytes that such an array takes. Throws if it has no samples or is past a limit.
int64_t array_bytes(const Shape& shape, int64_t element_bytes);
/// Throws unless a file holds what its header announces.
void require_array_bytes(const Shape& shape, int64_t needed, int64_t found);

/// One input: bytes and doubles stay so, other integers become int64 and other floats float32.
std::shared_ptr<Dataset> array_dataset(StoredArray array);

/// Plain or gzipped.
std::shared_ptr<Dataset> open_idx(const InputFile& file);

/// An array of text gives class names. `memory_limit` is a request's.
std::shared_ptr<Dataset> open_npy(const InputFile& file,
                                  int64_t memory_limit = std::numeric_limits<int64_t>::max());
}  // namespace nntrainer
