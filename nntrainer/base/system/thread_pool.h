#pragma once

#include <cstdint>
#include <memory>

namespace nntrainer {

/// Runs the tasks of one loop at a time on the calling thread and its workers.
///
/// Each thread starts on its own stretch of the tasks, so that consecutive loops find their data
/// in the same core's cache, and then takes what is left of the others'. A loop ends when its tasks
/// are done, not when every worker has answered, so a slow or descheduled core holds nothing up.
///
/// Which thread runs a task is arbitrary. For results that do not depend on the thread count, cut
/// the work by shape alone, and use `thread` only to pick scratch memory.
class ThreadPool {
 public:
  /// `threads` counts the caller, so 1 starts none.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const { return threads_; }

  /// Calls `body(task, thread)` for each task in [0, tasks), without allocating.
  /// `body` must not throw or start another loop.
  template <typename Body>
  void for_each(int64_t tasks, const Body& body) {
    if (threads_ == 1 || tasks <= 1) {
      for (int64_t task = 0; task < tasks; ++task) body(task, 0);
      return;
    }
    run(tasks, &body, [](const void* context, int64_t task, int thread) {
      (*static_cast<const Body*>(context))(task, thread);
    });
  }

  /// Calls `body(begin, end, thread)` on consecutive pieces of [0, count), `grain` long at most.
  template <typename Body>
  void for_ranges(int64_t count, int64_t grain, const Body& body) {
    for_each((count + grain - 1) / grain, [&](int64_t task, int thread) {
      const int64_t begin = task * grain;
      body(begin, count - begin < grain ? count : begin + grain, thread);
    });
  }

 private:
  using Invoke = void (*)(const void* context, int64_t task, int thread);
  class Workers;

  void run(int64_t tasks, const void* context, Invoke invoke);
  /// In a forked child they can be neither used nor stopped.
  void forget_lost_workers();

  int threads_;
  std::unique_ptr<Workers> workers_;
};

/// While it lives, this thread has the pool workers' mode, whatever the application's: it rounds to
/// the nearest, traps nothing and treats subnormal floats as zero. Decaying gradients and moments
/// otherwise slow some processors a hundredfold.
class OwnFloatMode {
 public:
  OwnFloatMode();
  ~OwnFloatMode();
  OwnFloatMode(const OwnFloatMode&) = delete;
  OwnFloatMode& operator=(const OwnFloatMode&) = delete;

 private:
  uintptr_t saved_;
};

}  // namespace nntrainer
