#include "guard.h"

#include <model.h>
#include <nntrainer-extensions.h>

#include <array>
#include <cstdio>

#include "platform.h"

namespace nntrainer::capi {
namespace {

// Fixed in size, so that running out of memory can be reported too.
thread_local std::array<char, 4096> last_error{};

int status_of(Code code) {
  switch (code) {
    case Code::kInvalidParameter:
    case Code::kNotSupported:  // the API keeps its own code of that name for the device
      return ML_ERROR_INVALID_PARAMETER;
    case Code::kPermissionDenied:
      return ML_ERROR_PERMISSION_DENIED;
    case Code::kOutOfMemory:
      return ML_ERROR_OUT_OF_MEMORY;
    default:
      return ML_ERROR_UNKNOWN;
  }
}

int fail(int status, const char* message) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  try {
    if (status != NNTRAINER_ERROR_CANCELLED) log_message(LogLevel::kError, message);
  } catch (...) {
    return status;  // the caller still learns of the failure
  }
  return status;
}

}  // namespace

int guard(void (*invoke)(const void* body), const void* body) noexcept {
  try {
    enter_platform();
    invoke(body);
    return ML_ERROR_NONE;
  } catch (const Error& error) {
    return fail(status_of(error.code()), error.what());
  } catch (const Failure& failure) {
    return fail(failure.status, failure.what());
  } catch (const ml::train::Cancelled& cancelled) {
    return fail(NNTRAINER_ERROR_CANCELLED, cancelled.what());
  } catch (const std::bad_alloc&) {
    return fail(ML_ERROR_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return fail(ML_ERROR_UNKNOWN, error.what());
  } catch (...) {
    return fail(ML_ERROR_UNKNOWN, "a callback threw an exception");
  }
}

}  // namespace nntrainer::capi

const char* nntrainer_version(void) { return NNTRAINER_VERSION; }

const char* nntrainer_last_error(void) { return nntrainer::capi::last_error.data(); }

int nntrainer_set_log_callback(nntrainer_log_cb callback, void* user_data) {
  return nntrainer::capi::guard([&] {
    if (callback == nullptr) return nntrainer::set_log_sink(nntrainer::capi::platform_log());
    nntrainer::set_log_sink([=](nntrainer::LogLevel level, const std::string& message) {
      callback(static_cast<nntrainer_log_level_e>(level), message.c_str(), user_data);
    });
  });
}
