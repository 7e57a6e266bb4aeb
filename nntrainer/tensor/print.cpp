#include <ostream>

#include "base/text.h"
#include "tensor/tensor.h"

namespace nntrainer {
namespace {

constexpr int64_t kLargestShownWhole = 1000;
constexpr int64_t kShownAtEachEdge = 3;

void append_axis(std::string& text, const Tensor& tensor, Index& index, int axis) {
  const Shape& shape = tensor.shape();
  if (axis == shape.rank()) return append(text, tensor(index));
  const std::string gap = axis + 1 == shape.rank() ? ", " : ",\n" + std::string(axis + 1, ' ');
  const bool abridged = tensor.count() > kLargestShownWhole && shape[axis] > 2 * kShownAtEachEdge;
  text += '[';
  for (index[axis] = 0; index[axis] < shape[axis]; ++index[axis]) {
    if (index[axis] > 0) text += gap;
    if (abridged && index[axis] == kShownAtEachEdge) {
      text += "..." + gap;
      index[axis] = shape[axis] - kShownAtEachEdge;
    }
    append_axis(text, tensor, index, axis + 1);
  }
  text += ']';
}

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (tensor.empty()) return "empty";
  std::string text = cat(tensor.dtype(), " ", tensor.shape(), "\n");
  if (tensor.count() == 0) return text + "[]";
  Index index = tensor.shape();
  append_axis(text, tensor, index, 0);
  return text;
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

}  // namespace nntrainer
