#include "kernels/matrix/blas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <new>
#include <stdexcept>

#include "base/error.h"

namespace nntrainer::kernels::blas {
namespace {

// OpenBLAS wakes its workers for a saxpy of over 10,000 elements. Chunks also keep lengths within
// its 32 bits, and what a copy wrote in the cache for the routine that follows.
constexpr int64_t kChunk = 8192;
// It does so for sscal only above 2^20, and never for scopy.
constexpr int64_t kLongChunk = int64_t{1} << 20;

#ifdef __ANDROID__
// There it is built into this library.
#define OPENBLAS_ROUTINE(name) &name
#else
/// Loading OpenBLAS takes 2.5 MiB, starts a thread for each core and can hang under a limit on
/// address space. Training never calls it, so it is loaded on first use instead of being linked.
void* find_routine(const char* name) {
  void* library = dlopen("libopenblas.so.0", RTLD_LAZY);
  void* routine = library != nullptr ? dlsym(library, name) : nullptr;
  if (routine == nullptr) throw std::runtime_error(cat("Tensor needs OpenBLAS: ", dlerror()));
  return routine;
}
#define OPENBLAS_ROUTINE(name) reinterpret_cast<decltype(&(name))>(find_routine(#name))
#endif

struct Library {
  decltype(&cblas_scopy) scopy = OPENBLAS_ROUTINE(cblas_scopy);
  decltype(&cblas_sscal) sscal = OPENBLAS_ROUTINE(cblas_sscal);
  decltype(&cblas_saxpy) saxpy = OPENBLAS_ROUTINE(cblas_saxpy);
  decltype(&cblas_sgemm) sgemm = OPENBLAS_ROUTINE(cblas_sgemm);
  /// The serial build gives wrong results to concurrent callers, and the user's system chooses.
  bool is_serial = (OPENBLAS_ROUTINE(openblas_get_parallel))() == 0;
  std::mutex mutex;
};

inline Library& library() {
  static Library loaded;
  [[maybe_unused]] static const int kRenewed =
      pthread_atfork(nullptr, nullptr, [] { new (&loaded.mutex) std::mutex; });
  return loaded;
}

template <typename Body>
void with_library(const Body& body) {
  Library& blas = library();
  if (blas.is_serial) blas.mutex.lock();
  body(blas);  // which is C, and cannot throw
  if (blas.is_serial) blas.mutex.unlock();
}

template <typename Body>
void for_chunks(int64_t count, int64_t chunk, const Body& body) {
  with_library([&](const Library& blas) {
    for (int64_t first = 0; first < count; first += chunk) {
      body(blas, first, static_cast<blasint>(std::min(chunk, count - first)));
    }
  });
}

}  // namespace

void copy(int64_t count, const float* x, float* y) {
  for_chunks(count, kLongChunk,
             [=](const Library& blas, int64_t i, blasint n) { blas.scopy(n, x + i, 1, y + i, 1); });
}

void scale(int64_t count, float factor, const float* x, float* y) {
  for_chunks(count, x == y ? kLongChunk : kChunk, [=](const Library& blas, int64_t i, blasint n) {
    if (x != y) blas.scopy(n, x + i, 1, y + i, 1);
    blas.sscal(n, factor, y + i, 1);
  });
}

void accumulate(int64_t count, const float* base, float factor, const float* x, float* y) {
  for_chunks(count, kChunk, [=](const Library& blas, int64_t i, blasint n) {
    if (base != y) blas.scopy(n, base + i, 1, y + i, 1);
    blas.saxpy(n, factor, x + i, 1, y + i, 1);
  });
}

void multiply(const Product& product, const float* a, const float* b, float* c) {
  const int64_t m = product.m;
  const int64_t n = product.n;
  const int64_t k = product.k;
  if (std::max({m, n, k}) > std::numeric_limits<blasint>::max()) {
    throw invalid("a product of ", m, " by ", k, " and ", k, " by ", n,
                  " has an extent that BLAS cannot index; split it");
  }
  // BLAS refuses a row length of 0, and says so only on standard output.
  const auto row = [](int64_t length) {
    return static_cast<blasint>(std::max<int64_t>(length, 1));
  };
  with_library([&](const Library& blas) {
    blas.sgemm(CblasRowMajor, product.transpose_a ? CblasTrans : CblasNoTrans,
               product.transpose_b ? CblasTrans : CblasNoTrans, static_cast<blasint>(m),
               static_cast<blasint>(n), static_cast<blasint>(k), 1, a,
               row(product.transpose_a ? m : k), b, row(product.transpose_b ? k : n), product.beta,
               c, row(n));
  });
}

}  // namespace nntrainer::kernels::blas
