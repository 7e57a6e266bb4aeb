#include "kernels/strided.h"

#include <cstring>

namespace nntrainer::kernels {
namespace {

constexpr int64_t kPieceBytes = 16;

/// In pieces of a fixed size, which become vector stores. The last may overlap the one before.
template <int64_t kBytes>
void repeat_element(std::byte* target, const std::byte* element, int64_t length) {
  std::array<std::byte, kPieceBytes> piece;
  for (int64_t at = 0; at < kPieceBytes; at += kBytes) std::memcpy(&piece[at], element, kBytes);
  const int64_t last = length * kBytes - kPieceBytes;
  for (int64_t at = 0; at < last; at += kPieceBytes)
    std::memcpy(target + at, piece.data(), kPieceBytes);
  std::memcpy(target + last, piece.data(), kPieceBytes);
}

template <int64_t kBytes>
void copy_elements(const StridedLoop<2>& loop, int64_t begin, int64_t end, void* to,
                   const void* from) {
  const int64_t to_step = loop.steps()[0] * kBytes;
  const int64_t from_step = loop.steps()[1] * kBytes;
  loop.for_runs(begin, end, [&](const StridedLoop<2>::Offsets& at, int64_t length) {
    std::byte* target = static_cast<std::byte*>(to) + at[0] * kBytes;
    const std::byte* source = static_cast<const std::byte*>(from) + at[1] * kBytes;
    if (to_step == kBytes && from_step == kBytes) {
      std::memcpy(target, source, length * kBytes);
      return;
    }
    if (to_step == kBytes && from_step == 0 && length * kBytes >= kPieceBytes) {
      return repeat_element<kBytes>(target, source, length);
    }
    for (int64_t i = 0; i < length; ++i)
      std::memcpy(target + i * to_step, source + i * from_step, kBytes);
  });
}

}  // namespace

Strides broadcast_strides(const Shape& from, const Shape& to) {
  const Strides dense = row_major_strides(from);
  Strides strides = Strides::filled(to.rank(), 0);
  for (int axis = -from.rank(); axis < 0; ++axis) {
    if (from[axis] != 1) strides[axis] = dense[axis];
  }
  return strides;
}

void copy_strided(const StridedLoop<2>& loop, int64_t begin, int64_t end, int64_t element_bytes,
                  void* to, const void* from) {
  switch (element_bytes) {
    case 1:
      return copy_elements<1>(loop, begin, end, to, from);
    case 2:
      return copy_elements<2>(loop, begin, end, to, from);
    case 4:
      return copy_elements<4>(loop, begin, end, to, from);
    default:
      return copy_elements<8>(loop, begin, end, to, from);
  }
}

}  // namespace nntrainer::kernels
