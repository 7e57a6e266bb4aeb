#pragma once

#include <functional>
#include <string_view>

#include "base/text.h"

namespace nntrainer {

enum class LogLevel { kInfo, kWarning, kError };

/// Gets one message at a time, from any thread. It must not log or set the sink.
using LogSink = std::function<void(LogLevel level, const std::string& message)>;

/// For the whole process. An empty sink, as at the start, drops every message.
/// Once this returns, the earlier sink is not running and is never called again.
void set_log_sink(LogSink sink);

void log_message(LogLevel level, const std::string& message);

template <typename... Parts>
void log_info(const Parts&... parts) {
  log_message(LogLevel::kInfo, cat(parts...));
}

template <typename... Parts>
void log_warning(const Parts&... parts) {
  log_message(LogLevel::kWarning, cat(parts...));
}

}  // namespace nntrainer
