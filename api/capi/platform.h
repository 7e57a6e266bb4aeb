#pragma once

#include "base/system/log.h"

namespace nntrainer::capi {

/// Before each call. Throws a `Failure` if this device does not allow training.
void enter_platform();

/// Where messages go until the application says otherwise.
LogSink platform_log();

}  // namespace nntrainer::capi
