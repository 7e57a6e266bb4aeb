#include "base/system/log.h"

#include <mutex>

namespace nntrainer {
namespace {

struct Log {
  std::mutex mutex;
  LogSink sink;
};

Log& the_log() {
  static Log log;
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
