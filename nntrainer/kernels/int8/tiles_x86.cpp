#include "kernels/int8/tile.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <hwy/targets.h>
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cstring>

namespace nntrainer::kernels {
namespace {

HWY_PUSH_ATTRIBUTES("avx2")
namespace avx2 {
using Words = int32_t __attribute__((vector_size(32)));
constexpr int kTileRows = 4;
constexpr int kVectors = 2;

/// The instruction takes one unsigned side and saturates at 16 bits, so the weights hand their
/// signs to x. Two products of magnitudes up to 127 then fit.
HWY_INLINE Words add_dots(Words sums, Words weights, Words x) {
  const auto w = reinterpret_cast<__m256i>(weights);
  const __m256i pairs =
      _mm256_maddubs_epi16(_mm256_abs_epi8(w), _mm256_sign_epi8(reinterpret_cast<__m256i>(x), w));
  return sums + reinterpret_cast<Words>(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}
#include "kernels/int8/tile_x86-inl.h"
}  // namespace avx2
HWY_POP_ATTRIBUTES

HWY_PUSH_ATTRIBUTES("avx2,avxvnni")
namespace avx_vnni {
using Words = avx2::Words;
constexpr int kTileRows = 6;
constexpr int kVectors = 2;

HWY_INLINE Words add_dots(Words sums, Words weights, Words x) {
  return reinterpret_cast<Words>(_mm256_dpbusd_avx_epi32(reinterpret_cast<__m256i>(sums),
                                                         reinterpret_cast<__m256i>(weights),
                                                         reinterpret_cast<__m256i>(x)));
}
#include "kernels/int8/tile_x86-inl.h"
}  // namespace avx_vnni
HWY_POP_ATTRIBUTES

HWY_PUSH_ATTRIBUTES("avx2,avx512f,avx512vnni")
namespace avx512_vnni {
using Words = int32_t __attribute__((vector_size(64)));
constexpr int kTileRows = 6;
constexpr int kVectors = 4;

HWY_INLINE Words add_dots(Words sums, Words weights, Words x) {
  return reinterpret_cast<Words>(_mm512_dpbusd_epi32(reinterpret_cast<__m512i>(sums),
                                                     reinterpret_cast<__m512i>(weights),
                                                     reinterpret_cast<__m512i>(x)));
}
#include "kernels/int8/tile_x86-inl.h"
}  // namespace avx512_vnni
HWY_POP_ATTRIBUTES

HWY_PUSH_ATTRIBUTES("amx-tile,amx-int8")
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
void multiply(const int8_t* x, int rows, const int8_t* panel, int64_t depth, int32_t* sums) {
  if (rows <= avx512_vnni::kTileRows) return avx512_vnni::multiply(x, rows, panel, depth, sums);
  static constexpr Configuration kConfiguration;
  constexpr int64_t kStride = 4 * kPanelWidth;
  _tile_loadconfig(&kConfiguration);
  for (int column = 0; column < kPanelWidth; column += 2 * kSide) {
    _tile_zero(0);
    _tile_zero(1);
    _tile_zero(2);
    _tile_zero(3);
    for (int64_t k = 0; k < depth; k += 4 * kSide) {
      const int8_t* w = panel + k * kPanelWidth + 4 * column;
      _tile_loadd(4, x + k, depth);
      _tile_loadd(6, w, kStride);
      _tile_dpbsud(0, 4, 6);
      _tile_loadd(7, w + 4 * kSide, kStride);
      _tile_dpbsud(1, 4, 7);
      _tile_loadd(5, x + kSide * depth + k, depth);
      _tile_dpbsud(2, 5, 6);
      _tile_dpbsud(3, 5, 7);
    }
    _tile_stored(0, sums + column, kStride);
    _tile_stored(1, sums + column + kSide, kStride);
    _tile_stored(2, sums + kSide * kPanelWidth + column, kStride);
    _tile_stored(3, sums + kSide * kPanelWidth + column + kSide, kStride);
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

std::vector<Int8Tile> vector_int8_tiles() {
  constexpr int kUnsigned = 128;
  const auto has = [](unsigned bits, int bit) { return (bits >> bit & 1) != 0; };
  const Features first(0);
  // Highway has checked that the system saves the vector registers.
  const int64_t targets = hwy::SupportedTargets();
  const bool has_vnni = (targets & HWY_AVX3) != 0 && has(first.ecx, 11);
  // A process that is held to one of Highway's targets gets no extension that came later.
  const bool is_free = !std::has_single_bit(static_cast<uint64_t>(targets));

  std::vector<Int8Tile> tiles;
  if (has_vnni && is_free && has(first.edx, 24) && has(first.edx, 25) && may_use_amx())
    tiles.push_back({"amx", amx::kTileRows, amx::multiply, kUnsigned});
  if (has_vnni)
    tiles.push_back({"avx512-vnni", avx512_vnni::kTileRows, avx512_vnni::multiply, kUnsigned});
  if ((targets & (HWY_AVX2 | HWY_AVX3)) == 0) return tiles;
  if (is_free && has(Features(1).eax, 4))
    tiles.push_back({"avx-vnni", avx_vnni::kTileRows, avx_vnni::multiply, kUnsigned});
  tiles.push_back({"avx2", avx2::kTileRows, avx2::multiply});
  return tiles;
}

}  // namespace nntrainer::kernels

#endif
