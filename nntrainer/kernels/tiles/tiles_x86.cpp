#include "kernels/tiles/tile.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <hwy/targets.h>
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>

namespace nntrainer::kernels {
namespace {

using Words256 = int32_t __attribute__((vector_size(32)));
using Words512 = int32_t __attribute__((vector_size(64)));
using Floats256 = float __attribute__((vector_size(32)));
using Floats512 = float __attribute__((vector_size(64)));

HWY_PUSH_ATTRIBUTES("avx2,fma")
namespace avx2 {
using Words = Words256;
constexpr int kTileRows = 4;
constexpr int kVectors = 2;

HWY_INLINE __m256i raw(Words v) { return reinterpret_cast<__m256i>(v); }
HWY_INLINE Words add_pairs(__m256i a, __m256i b) {
  return reinterpret_cast<Words>(_mm256_madd_epi16(a, b));
}

namespace int8 {
using Sums = Words;
/// The instruction takes one unsigned side and saturates at 16 bits, so the weights hand their
/// signs to x. Two products of magnitudes up to 127 then fit.
HWY_INLINE Sums add_dots(Sums sums, Words weights, Words x) {
  const __m256i pairs =
      _mm256_maddubs_epi16(_mm256_abs_epi8(raw(weights)), _mm256_sign_epi8(raw(x), raw(weights)));
  return sums + add_pairs(pairs, _mm256_set1_epi16(1));
}
#include "kernels/tiles/tile-inl.h"
}  // namespace int8

namespace bytes {
using Sums = Words;
// Bytes, widened to 16 bits.
HWY_INLINE __m256i odd(__m256i v) { return _mm256_srai_epi16(v, 8); }
HWY_INLINE __m256i even(__m256i v) { return odd(_mm256_slli_epi16(v, 8)); }

HWY_INLINE Sums add_dots(Sums sums, Words weights, Words x) {
  return sums + add_pairs(odd(raw(weights)), odd(raw(x))) +
         add_pairs(even(raw(weights)), even(raw(x)));
}
#include "kernels/tiles/tile-inl.h"
}  // namespace bytes

namespace widening {
using Sums = Floats256;
HWY_INLINE Sums multiply_add(Sums a, Sums b, Sums sums) { return _mm256_fmadd_ps(a, b, sums); }
#include "kernels/tiles/widening-inl.h"
}  // namespace widening
}  // namespace avx2
HWY_POP_ATTRIBUTES

HWY_PUSH_ATTRIBUTES("avx2,avxvnni")
namespace avx_vnni {
using Words = Words256;
using Sums = Words;
constexpr int kTileRows = 6;
constexpr int kVectors = 2;

HWY_INLINE Sums add_mixed(Sums sums, Words unsigned_side, Words signed_side) {
  return reinterpret_cast<Sums>(_mm256_dpbusd_avx_epi32(reinterpret_cast<__m256i>(sums),
                                                        reinterpret_cast<__m256i>(unsigned_side),
                                                        reinterpret_cast<__m256i>(signed_side)));
}
#include "kernels/tiles/mixed_signs-inl.h"
}  // namespace avx_vnni
HWY_POP_ATTRIBUTES

HWY_PUSH_ATTRIBUTES("avx2,avx512f,avx512vnni")
namespace avx512_vnni {
using Words = Words512;
using Sums = Words;
constexpr int kTileRows = 6;
constexpr int kVectors = 4;

HWY_INLINE Sums add_mixed(Sums sums, Words unsigned_side, Words signed_side) {
  return reinterpret_cast<Sums>(_mm512_dpbusd_epi32(reinterpret_cast<__m512i>(sums),
                                                    reinterpret_cast<__m512i>(unsigned_side),
                                                    reinterpret_cast<__m512i>(signed_side)));
}
#include "kernels/tiles/mixed_signs-inl.h"
}  // namespace avx512_vnni
HWY_POP_ATTRIBUTES

HWY_PUSH_ATTRIBUTES("avx2,avx512f")
namespace avx512_widening {
using Words = Words512;
using Sums = Floats512;
constexpr int kTileRows = 5;
constexpr int kVectors = 4;

HWY_INLINE Sums multiply_add(Sums a, Sums b, Sums sums) { return _mm512_fmadd_ps(a, b, sums); }
#include "kernels/tiles/widening-inl.h"
}  // namespace avx512_widening
HWY_POP_ATTRIBUTES

HWY_PUSH_ATTRIBUTES("avx2,avx512f,avx512bw,avx512bf16")
namespace avx512_bf16 {
using Words = Words512;
using Sums = Floats512;
constexpr int kTileRows = 6;
constexpr int kVectors = 4;

HWY_INLINE Sums add_dots(Sums sums, Words weights, Words x) {
  return _mm512_dpbf16_ps(sums, reinterpret_cast<__m512bh>(weights), reinterpret_cast<__m512bh>(x));
}
#include "kernels/tiles/tile-inl.h"
}  // namespace avx512_bf16
HWY_POP_ATTRIBUTES

HWY_PUSH_ATTRIBUTES("avx512f,amx-tile,amx-int8,amx-bf16")
namespace amx {
constexpr int kSide = 16;  // a register has so many rows of 64 bytes
constexpr int kTileRows = 2 * kSide;

struct alignas(64) Configuration {
  uint8_t palette = 1;
  uint8_t reserved[15] = {};
  uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
  uint8_t rows[16] = {kSide, kSide, kSide, kSide, kSide, kSide, kSide, kSide};
};

/// Registers 0 to 3 hold two by two blocks of sums, 4 and 5 hold x, and 6 and 7 the weights.
template <Factors kFactors>
void multiply_square(const int8_t* x, int64_t x_stride, const int8_t* w, int64_t depth,
                     int32_t (&sums)[kTileRows][kTileRows]) {
  constexpr int64_t kStride = 4 * kPanelWidth;
  _tile_zero(0);
  _tile_zero(1);
  _tile_zero(2);
  _tile_zero(3);
  for (int64_t k = 0; k < depth; k += 4 * kSide, w += kSide * kStride) {
    _tile_loadd(4, x + k, x_stride);
    _tile_loadd(6, w, kStride);
    _tile_loadd(7, w + 4 * kSide, kStride);
    _tile_loadd(5, x + kSide * x_stride + k, x_stride);
    if constexpr (kFactors == Factors::kBf16) {
      _tile_dpbf16ps(0, 4, 6);
      _tile_dpbf16ps(1, 4, 7);
      _tile_dpbf16ps(2, 5, 6);
      _tile_dpbf16ps(3, 5, 7);
    } else {
      _tile_dpbsud(0, 4, 6);
      _tile_dpbsud(1, 4, 7);
      _tile_dpbsud(2, 5, 6);
      _tile_dpbsud(3, 5, 7);
    }
  }
  _tile_stored(0, &sums[0][0], sizeof sums[0]);
  _tile_stored(1, &sums[0][kSide], sizeof sums[0]);
  _tile_stored(2, &sums[kSide][0], sizeof sums[0]);
  _tile_stored(3, &sums[kSide][kSide], sizeof sums[0]);
  asm volatile("" ::: "memory");  // g++ does not know that those have written
}

/// A sum of floats must not depend on the rows beside it, so these registers take short tiles too.
template <Factors kFactors>
void multiply(const TileOperands& t) {
  if (kFactors == Factors::kInt8 && t.rows <= avx512_vnni::kTileRows)
    return avx512_vnni::int8::multiply(t);
  static constexpr Configuration kConfiguration;
  asm volatile("" ::: "memory");  // nor that they read
  _tile_loadconfig(&kConfiguration);
  alignas(64) int32_t sums[kTileRows][kTileRows];
  for (int64_t column = 0; column < t.width; column += kTileRows) {
    for (int64_t first = 0; first < t.rows; first += kTileRows) {
      multiply_square<kFactors>(t.x + first * t.x_stride, t.x_stride, t.panel + 4 * column, t.depth,
                                sums);
      for (int64_t row = first; row < std::min(t.rows, first + kTileRows); ++row) {
        for (int64_t at = column; at < std::min(t.width, column + kTileRows); at += kSide) {
          Floats512 total;
          std::memcpy(&total, &sums[row - first][at - column], sizeof total);
          if (kFactors == Factors::kBf16 && t.addend != nullptr)
            total += _mm512_loadu_ps(t.addend + row * t.addend_stride + at);
          std::memcpy(static_cast<int32_t*>(t.sums) + row * t.sum_stride + at, &total,
                      sizeof total);
        }
      }
    }
  }
  // The application's own code may use these registers, and the system need not save idle ones.
  _tile_release();
}
}  // namespace amx
HWY_POP_ATTRIBUTES

struct Features {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  explicit Features(unsigned subleaf) { __get_cpuid_count(7, subleaf, &eax, &ebx, &ecx, &edx); }
};

/// Linux keeps the registers from a process that has not asked for them. Android ends an app that
/// asks.
bool may_use_amx() {
#ifdef __ANDROID__
  return false;
#else
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#endif
}

}  // namespace

std::vector<Tile> vector_tiles(Factors factors) {
  constexpr int kUnsigned = 128;
  const auto has = [](unsigned bits, int bit) { return (bits >> bit & 1) != 0; };
  const Features first(0);
  const Features second(1);
  // Highway has checked that the system saves the vector registers.
  const int64_t targets = hwy::SupportedTargets();
  if ((targets & (HWY_AVX2 | HWY_AVX3)) == 0) return {};
  const bool has_512 = (targets & HWY_AVX3) != 0;
  const bool has_vnni = has_512 && has(first.ecx, 11);
  // A process that is held to one of Highway's targets gets no extension that came later.
  const bool is_free = !std::has_single_bit(static_cast<uint64_t>(targets));
  const bool has_avx_vnni = is_free && has(second.eax, 4);
  const auto has_amx = [&](int bit) {
    return has_vnni && is_free && has(first.edx, 24) && has(first.edx, bit) && may_use_amx();
  };
  std::vector<Tile> tiles;
  const auto offer = [&](bool runs, const Tile& tile) {
    if (runs) tiles.push_back(tile);
  };
  if (factors == Factors::kInt8) {
    offer(has_amx(25), {"amx", amx::multiply<Factors::kInt8>, amx::kTileRows, 64, kUnsigned});
    offer(has_vnni,
          {"avx512-vnni", avx512_vnni::int8::multiply, avx512_vnni::kTileRows, 4, kUnsigned});
    offer(has_avx_vnni, {"avx-vnni", avx_vnni::int8::multiply, avx_vnni::kTileRows, 4, kUnsigned});
    offer(true, {"avx2", avx2::int8::multiply, avx2::kTileRows, 4});
  } else if (factors == Factors::kBytes) {
    offer(has_vnni,
          {"avx512-vnni", avx512_vnni::bytes::multiply, avx512_vnni::kTileRows, 4, 0, kUnsigned});
    offer(has_avx_vnni,
          {"avx-vnni", avx_vnni::bytes::multiply, avx_vnni::kTileRows, 4, 0, kUnsigned});
    offer(true, {"avx2", avx2::bytes::multiply, avx2::kTileRows, 4});
  } else {
    offer(has_amx(22), {"amx", amx::multiply<Factors::kBf16>, amx::kTileRows, 64});
    offer(has_512 && has(second.eax, 5),
          {"avx512-bf16", avx512_bf16::multiply, avx512_bf16::kTileRows, 4});
    offer(has_512, {"avx512", avx512_widening::multiply, avx512_widening::kTileRows, 4});
    offer(true, {"avx2", avx2::widening::multiply, avx2::kTileRows, 4});
  }
  return tiles;
}

}  // namespace nntrainer::kernels

#endif
