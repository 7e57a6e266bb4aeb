#include "base/system/process.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <new>
#include <vector>

#include "base/shape.h"
#include "base/system/file.h"

namespace nntrainer {
namespace {

std::atomic<int> forks = 0;

/// The first two of a small file of the kernel's. Each is 0 if it is not there.
std::pair<int64_t, int64_t> numbers_in(const std::string& path) {
  char text[64] = {};
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || read(file.get(), text, sizeof text - 1) <= 0) return {};
  char* rest = nullptr;
  const int64_t first = std::strtol(text, &rest, 10);
  return {first, std::strtol(rest, nullptr, 10)};
}

cpu_set_t allowed_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) CPU_ZERO(&cores);
  return cores;
}

}  // namespace

std::recursive_mutex& process_mutex() {
  static std::recursive_mutex* const mutex = [] {
    // The child's thread has another id, and so could not unlock it.
    pthread_atfork([] { process_mutex().lock(); }, [] { process_mutex().unlock(); },
                   [] {
                     new (&process_mutex()) std::recursive_mutex;
                     ++forks;
                   });
    return new std::recursive_mutex;
  }();
  return *mutex;
}

int fork_count() {
  process_mutex();
  return forks.load(std::memory_order_relaxed);
}

std::thread start_thread(const std::function<void()>& body) {
  // A new thread has the mask of the one that starts it.
  struct Blocked {
    Blocked() {
      sigset_t all;
      sigfillset(&all);
      // The thread's own faults must still reach an application's crash reporter.
      for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGTRAP})
        sigdelset(&all, fault);
      pthread_sigmask(SIG_BLOCK, &all, &before);
    }
    ~Blocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
    sigset_t before{};
  } const blocked;
  return std::thread(body);
}

int available_cores(const std::string& system) {
  const cpu_set_t cores = allowed_cores();
  const int64_t count = std::max(1, CPU_COUNT(&cores));
  const auto [quota, period] = numbers_in(system + "/fs/cgroup/cpu.max");
  return static_cast<int>(quota > 0 && period > 0 ? std::min(count, ceil_div(quota, period))
                                                  : count);
}

int fast_cores(const std::string& system) {
  const cpu_set_t cores = allowed_cores();
  int fast = 0;
  // Arm's kernels rate each core. Elsewhere, and where the ratings are all equal, the clock tells.
  for (const char* measure : {"/cpu_capacity", "/cpufreq/cpuinfo_max_freq"}) {
    std::vector<int64_t> speeds;
    for (int core = 0; fast == 0 && core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &cores) == 0) continue;
      speeds.push_back(numbers_in(cat(system, "/devices/system/cpu/cpu", core, measure)).first);
      if (speeds.back() <= 0) break;
    }
    if (speeds.empty()) break;
    // Cores of one kind differ by a few percent, as they came out of the factory.
    const auto [slowest, fastest] = std::ranges::minmax(speeds);
    if (slowest <= 0 || 100 * slowest > 85 * fastest) continue;
    for (const int64_t speed : speeds) fast += 100 * speed > 105 * slowest ? 1 : 0;
  }
  return std::min(fast > 0 ? fast : CPU_SETSIZE, available_cores(system));
}

}  // namespace nntrainer
