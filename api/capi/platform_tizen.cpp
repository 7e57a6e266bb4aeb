#include <dlog.h>
#include <ml-api-common.h>
#include <system_info.h>

#include <atomic>
#include <mutex>

#include "guard.h"
#include "platform.h"

namespace nntrainer::capi {
namespace {

constexpr const char* kFeature = "tizen.org/feature/machine_learning.training";

void require_feature() {
  bool present = false;
  const int status = system_info_get_platform_bool(kFeature, &present);
  if (status == SYSTEM_INFO_ERROR_PERMISSION_DENIED)
    throw Failure(ML_ERROR_PERMISSION_DENIED, cat("the application may not ask for ", kFeature));
  if (status != SYSTEM_INFO_ERROR_NONE || !present)
    throw Failure(ML_ERROR_NOT_SUPPORTED, cat("this device lacks ", kFeature));
}

}  // namespace

void enter_platform() {
  // Only a yes is remembered, so a query that failed once is made again.
  static std::atomic<bool> allowed = false;
  if (allowed) return;
  static std::once_flag logging;
  std::call_once(logging, [] { set_log_sink(platform_log()); });
  require_feature();
  allowed = true;
}

LogSink platform_log() {
  return [](LogLevel level, const std::string& message) {
    const log_priority priority = level == LogLevel::kError     ? DLOG_ERROR
                                  : level == LogLevel::kWarning ? DLOG_WARN
                                                                : DLOG_INFO;
    dlog_print(priority, "nntrainer", "%s", message.c_str());
  };
}

}  // namespace nntrainer::capi
