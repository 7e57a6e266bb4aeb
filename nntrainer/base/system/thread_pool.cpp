#include "base/system/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <tuple>
#include <vector>

#include "base/error.h"
#include "base/system/process.h"

namespace nntrainer {
namespace {

#if defined(__x86_64__) || defined(__i386__)
constexpr uintptr_t kOwnMode = 0x9fc0;  // MXCSR: flush to zero, denormals are zero, all masked
uintptr_t float_mode() {
  uint32_t mode = 0;
  asm volatile("stmxcsr %0" : "=m"(mode));
  return mode;
}
void set_float_mode(uint32_t mode) { asm volatile("ldmxcsr %0" : : "m"(mode)); }
void relax() { asm volatile("pause"); }
#elif defined(__aarch64__)
constexpr uintptr_t kOwnMode = 1 << 24;  // FPCR.FZ
uintptr_t float_mode() {
  uintptr_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(uintptr_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
void relax() { asm volatile("yield"); }
#elif defined(__arm__)
constexpr uintptr_t kOwnMode = 1 << 24;  // FPSCR.FZ
uintptr_t float_mode() {
  uintptr_t mode = 0;
  asm volatile("vmrs %0, fpscr" : "=r"(mode));
  return mode;
}
void set_float_mode(uintptr_t mode) { asm volatile("vmsr fpscr, %0" : : "r"(mode)); }
void relax() { asm volatile("yield"); }
#else
constexpr uintptr_t kOwnMode = 0;
uintptr_t float_mode() { return 0; }
void set_float_mode(uintptr_t /*mode*/) {}
void relax() {}
#endif

using Clock = std::chrono::steady_clock;

// Longer than the gaps inside a training step, since waking a sleeper costs tens of microseconds.
constexpr std::chrono::microseconds kSpinBeforeSleep{300};

// A worker that spins on the caller's core stays there, because the scheduler looks for an idle
// core when a thread wakes. So it goes to sleep at once, but only this often, in case there is
// none.
constexpr std::chrono::milliseconds kBetweenMoves{5};

/// Polls briefly, then offers the core to whoever shares it.
template <typename Done>
bool poll(const Done& done) {
  for (int spin = 0; spin < 64; ++spin) {
    if (done()) return true;
    relax();
  }
  std::this_thread::yield();
  return done();
}

}  // namespace

class ThreadPool::Workers {
 public:
  explicit Workers(int threads) : stretches_(threads) {
    threads_.reserve(threads);
    try {
      for (int thread = 1; thread < threads; ++thread) {
        threads_.push_back(start_thread([this, thread] { serve(thread); }));
      }
    } catch (const std::system_error& error) {
      stop();
      throw Error(Code::kOutOfMemory, "cannot start ", threads, " threads (", error.what(),
                  "); ask for fewer");
    }
    // Starting a thread allocates, which must be over before the first loop.
    while (!poll([&] { return started_ == threads - 1; })) {
    }
  }
  ~Workers() { stop(); }

  const int forks = fork_count();

  void run(int64_t tasks, const void* context, Invoke invoke) {
    context_ = context;
    invoke_ = invoke;
    callers_core_.store(sched_getcpu(), std::memory_order_relaxed);
    unfinished_.store(tasks, std::memory_order_relaxed);
    const auto count = static_cast<int64_t>(stretches_.size());
    for (int64_t k = 0; k < count; ++k) {
      Stretch& stretch = stretches_[k];
      stretch.end = tasks * (k + 1) / count;
      stretch.unclaimed.store(stretch.end - tasks * k / count, std::memory_order_release);
    }
    announce();
    work(0);
    while (!poll([&] { return unfinished_.load(std::memory_order_acquire) == 0; })) {
    }
  }

 private:
  struct alignas(64) Stretch {
    std::atomic<int64_t> unclaimed{0};
    int64_t end = 0;
  };

  // A claimed task keeps its loop open, so the loop's fields are read only after a claim.
  void work(int thread) {
    int64_t finished = 0;
    for (size_t k = 0; k < stretches_.size(); ++k) {
      Stretch& stretch = stretches_[(thread + k) % stretches_.size()];
      int64_t left = stretch.unclaimed.load(std::memory_order_relaxed);
      while (left > 0) {
        if (!stretch.unclaimed.compare_exchange_weak(left, left - 1, std::memory_order_acquire))
          continue;
        invoke_(context_, stretch.end - left, thread);
        ++finished;
        --left;
      }
    }
    if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
  }

  void serve(int thread) {
    const OwnFloatMode mode;
    ++started_;
    Clock::time_point next_move;
    for (uint64_t seen = 0;;) {
      await_loop_after(seen, next_move);
      seen = loops_;
      if (stopping_) return;
      work(thread);
    }
  }

  void await_loop_after(uint64_t seen, Clock::time_point& next_move) {
    const auto announced = [&] { return loops_ != seen; };
    const Clock::time_point deadline = Clock::now() + kSpinBeforeSleep;
    for (Clock::time_point now = Clock::now(); now < deadline; now = Clock::now()) {
      if (now >= next_move && sched_getcpu() == callers_core_.load(std::memory_order_relaxed)) {
        next_move = now + kBetweenMoves;
        break;
      }
      if (poll(announced)) return;
    }
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, announced);
    --sleepers_;
  }

  void announce() {
    ++loops_;
    if (sleepers_ == 0) return;
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }

  void stop() {
    stopping_ = true;
    announce();
    for (std::thread& thread : threads_) thread.join();
  }

  std::vector<Stretch> stretches_;
  const void* context_ = nullptr;
  Invoke invoke_ = nullptr;
  alignas(64) std::atomic<int64_t> unfinished_{0};
  alignas(64) std::atomic<uint64_t> loops_{0};
  std::atomic<int> callers_core_{-1};
  std::atomic<int> started_{0};
  std::atomic<int> sleepers_{0};
  std::atomic<bool> stopping_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> threads_;
};

ThreadPool::ThreadPool(int threads) : threads_(threads) {
  ensure(threads >= 1, "a pool has a thread");
  if (threads > 1) workers_ = std::make_unique<Workers>(threads);
}

ThreadPool::~ThreadPool() { forget_lost_workers(); }

void ThreadPool::forget_lost_workers() {
  if (workers_ && workers_->forks != fork_count()) std::ignore = workers_.release();
}

void ThreadPool::run(int64_t tasks, const void* context, Invoke invoke) {
  forget_lost_workers();
  if (!workers_) workers_ = std::make_unique<Workers>(threads_);
  workers_->run(tasks, context, invoke);
}

OwnFloatMode::OwnFloatMode() : saved_(float_mode()) { set_float_mode(kOwnMode); }
OwnFloatMode::~OwnFloatMode() { set_float_mode(saved_); }

}  // namespace nntrainer
