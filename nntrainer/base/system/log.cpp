#include "base/system/log.h"

#include <pthread.h>

#include <mutex>
#include <new>

namespace nntrainer {
namespace {

struct Log {
  std::mutex mutex;
  LogSink sink;
};

Log& the_log() {
  static Log log;
  // A fork cannot wait for a sink, which may itself wait for the thread that forks.
  [[maybe_unused]] static const int kRenewed =
      pthread_atfork(nullptr, nullptr, [] { new (&log.mutex) std::mutex; });
  return log;
}

}  // namespace

void set_log_sink(LogSink sink) {
  const std::lock_guard lock(the_log().mutex);
  the_log().sink = std::move(sink);
}

void log_message(LogLevel level, const std::string& message) {
  const std::lock_guard lock(the_log().mutex);
  if (the_log().sink) the_log().sink(level, message);
}

}  // namespace nntrainer
