#include "kernels/blas.h"

#include <cblas.h>

#include <algorithm>
#include <limits>
#include <mutex>

#include "base/error.h"

namespace nntrainer::kernels::blas {
namespace {

// OpenBLAS wakes its workers for a saxpy of over 10,000 elements. Chunks also keep lengths within
// its 32 bits, and what a copy wrote in the cache for the routine that follows.
constexpr int64_t kChunk = 8192;
// It does so for sscal only above 2^20, and never for scopy.
constexpr int64_t kLongChunk = int64_t{1} << 20;

/// The serial build of OpenBLAS gives wrong results to concurrent callers, and the user's system
/// chooses the build.
std::unique_lock<std::mutex> lock_if_serial() {
  static const bool serial = openblas_get_parallel() == 0;
  static std::mutex mutex;
  return serial ? std::unique_lock(mutex) : std::unique_lock<std::mutex>();
}

template <typename Body>
void for_chunks(int64_t count, int64_t chunk, const Body& body) {
  const auto lock = lock_if_serial();
  for (int64_t first = 0; first < count; first += chunk) {
    body(first, static_cast<blasint>(std::min(chunk, count - first)));
  }
}

}  // namespace

void copy(int64_t count, const float* x, float* y) {
  for_chunks(count, kLongChunk, [=](int64_t i, blasint n) { cblas_scopy(n, x + i, 1, y + i, 1); });
}

void scale(int64_t count, float factor, const float* x, float* y) {
  for_chunks(count, x == y ? kLongChunk : kChunk, [=](int64_t i, blasint n) {
    if (x != y) cblas_scopy(n, x + i, 1, y + i, 1);
    cblas_sscal(n, factor, y + i, 1);
  });
}

void accumulate(int64_t count, const float* base, float factor, const float* x, float* y) {
  for_chunks(count, kChunk, [=](int64_t i, blasint n) {
    if (base != y) cblas_scopy(n, base + i, 1, y + i, 1);
    cblas_saxpy(n, factor, x + i, 1, y + i, 1);
  });
}

void multiply(const Product& product, const float* a, const float* b, float* c) {
  const auto [m, n, k, transpose_a, transpose_b, beta] = product;
  if (std::max({m, n, k}) > std::numeric_limits<blasint>::max()) {
    throw invalid("a product of ", m, " by ", k, " and ", k, " by ", n,
                  " has an extent that BLAS cannot index; split it");
  }
  // BLAS refuses a row length of 0, and says so only on standard output.
  const auto row = [](int64_t length) {
    return static_cast<blasint>(std::max<int64_t>(length, 1));
  };
  const auto lock = lock_if_serial();
  cblas_sgemm(CblasRowMajor, transpose_a ? CblasTrans : CblasNoTrans,
              transpose_b ? CblasTrans : CblasNoTrans, static_cast<blasint>(m),
              static_cast<blasint>(n), static_cast<blasint>(k), 1, a, row(transpose_a ? m : k), b,
              row(transpose_b ? k : n), beta, c, row(n));
}

}  // namespace nntrainer::kernels::blas
