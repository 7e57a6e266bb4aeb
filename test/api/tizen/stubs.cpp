// Stand-ins for Tizen's libraries. $TIZEN_FEATURE says how the query of the feature goes: no,
// denied or broken, and else yes. The log goes to stderr.

#include <dlog.h>
#include <system_info.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <string_view>

int system_info_get_platform_bool(const char* key, bool* value) {
  const char* setting = std::getenv("TIZEN_FEATURE");
  const std::string_view answer = setting != nullptr ? setting : "yes";
  *value = answer != "no" && std::string_view(key) == "tizen.org/feature/machine_learning.training";
  if (answer == "denied") return SYSTEM_INFO_ERROR_PERMISSION_DENIED;
  return answer == "broken" ? SYSTEM_INFO_ERROR_IO_ERROR : SYSTEM_INFO_ERROR_NONE;
}

int dlog_print(log_priority priority, const char* tag, const char* format, ...) {
  std::fprintf(stderr, "%c/%s: ", "DIWE"[priority - DLOG_DEBUG], tag);
  va_list list;
  va_start(list, format);
  std::vfprintf(stderr, format, list);
  va_end(list);
  return std::fputc('\n', stderr);
}
