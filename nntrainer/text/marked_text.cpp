#include "text/marked_text.h"

namespace nntrainer {

void MarkedText::append(std::string_view text, Mark mark) {
  bytes += text;
  marks.append(text.size(), mark);
}

void MarkedText::append(const MarkedText& text, size_t first, size_t count) {
  bytes.append(text.bytes, first, count);
  marks.append(text.marks, first, count);
}

Mark MarkedText::marks_of(size_t first, size_t end) const {
  Mark all = 0;
  for (; first < end; ++first) all |= marks[first];
  return all;
}

MarkedText MarkedText::substr(size_t first, size_t count) const {
  MarkedText part;
  part.append(*this, first, count);
  return part;
}

}  // namespace nntrainer
