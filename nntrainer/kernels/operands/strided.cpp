#include "kernels/operands/strided.h"

#include <cstring>

namespace nntrainer::kernels {
namespace {

constexpr int64_t kPieceBytes = 16;
constexpr int64_t kFewestRunsCrossed = 8;
constexpr int64_t kElementsPerBand = 1024;

/// In pieces of a fixed size, which become vector stores. The last may overlap the one before.
template <int64_t kBytes>
void repeat_element(std::byte* target, const std::byte* element, int64_t length) {
  std::array<std::byte, kPieceBytes> piece;
  for (int64_t at = 0; at < kPieceBytes; at += kBytes) std::memcpy(&piece[at], element, kBytes);
  const int64_t last = length * kBytes - kPieceBytes;
#pragma GCC unroll 4
  for (int64_t at = 0; at < last; at += kPieceBytes)
    std::memcpy(target + at, piece.data(), kPieceBytes);
  std::memcpy(target + last, piece.data(), kPieceBytes);
}

/// Elements that lie `step` bytes apart.
template <typename Byte>
struct Line {
  Byte* first;
  int64_t step;
};

template <int64_t kBytes>
void copy_line(Line<std::byte> to, Line<const std::byte> from, int64_t length) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < length; ++i)
    std::memcpy(to.first + i * to.step, from.first + i * from.step, kBytes);
}

template <int64_t kBytes>
void copy_elements(const StridedLoop<2>& loop, int64_t begin, int64_t end, void* to,
                   const void* from) {
  const int64_t to_step = loop.steps()[0] * kBytes;
  const int64_t from_step = loop.steps()[1] * kBytes;
  const int64_t to_next = loop.run_steps()[0] * kBytes;
  const int64_t from_next = loop.run_steps()[1] * kBytes;
  loop.for_stacks(begin, end, [=](const StridedLoop<2>::Offsets& at, int64_t runs, int64_t length) {
    std::byte* target = static_cast<std::byte*>(to) + at[0] * kBytes;
    const std::byte* source = static_cast<const std::byte*>(from) + at[1] * kBytes;
    const bool wide = to_step == kBytes && length * kBytes >= kPieceBytes;
    if (wide && from_step == kBytes) {
      for (int64_t r = 0; r < runs; ++r)
        std::memcpy(target + r * to_next, source + r * from_next, length * kBytes);
    } else if (wide && from_step == 0) {
      for (int64_t r = 0; r < runs; ++r)
        repeat_element<kBytes>(target + r * to_next, source + r * from_next, length);
    } else if (runs < kFewestRunsCrossed) {
      for (int64_t r = 0; r < runs; ++r)
        copy_line<kBytes>({target + r * to_next, to_step}, {source + r * from_next, from_step},
                          length);
    } else {
      // Across a few runs at a time: a transpose then uses what it loads of each cache line, and
      // short runs do not make short loops.
      const int64_t band = std::max(kFewestRunsCrossed, kElementsPerBand / length);
      for (int64_t r = 0; r < runs; r += band) {
        for (int64_t i = 0; i < length; ++i) {
          copy_line<kBytes>({target + r * to_next + i * to_step, to_next},
                            {source + r * from_next + i * from_step, from_next},
                            std::min(band, runs - r));
        }
      }
    }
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
