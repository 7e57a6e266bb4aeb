#include "formats/tensor_stream.h"

#include <algorithm>

namespace nntrainer {
namespace {

/// The axes before `axis` have extent 1.
void add_pieces(const Tensor& view, int axis, std::vector<Tensor>& pieces) {
  const auto bytes = static_cast<int64_t>(view.bytes());
  if (bytes == 0) return;
  if (bytes <= kStreamBytes) return pieces.push_back(view);
  const int64_t extent = view.shape()[axis];
  const int64_t step = std::max<int64_t>(1, kStreamBytes / (bytes / extent));
  for (int64_t first = 0; first < extent; first += step)
    add_pieces(view.slice(axis, first, std::min(step, extent - first)), axis + 1, pieces);
}

}  // namespace

std::vector<Tensor> pieces_of(const Tensor& view) {
  std::vector<Tensor> pieces;
  add_pieces(view, 0, pieces);
  return pieces;
}

void write_elements(const Tensor& view, const ByteSink& sink) {
  for (const Tensor& piece : pieces_of(view)) {
    const Tensor dense = piece.is_contiguous() ? piece : piece.clone();
    sink(dense.raw(), static_cast<int64_t>(dense.bytes()));
  }
}

void stream_spool(const Spool& spool, int64_t offset, int64_t count, const ByteSink& sink) {
  std::vector<char> buffer(std::min(count, kStreamBytes));
  for (int64_t done = 0; done < count; done += kStreamBytes) {
    const int64_t bytes = std::min(count - done, kStreamBytes);
    spool.read(offset + done, buffer.data(), bytes);
    sink(buffer.data(), bytes);
  }
}

}  // namespace nntrainer
