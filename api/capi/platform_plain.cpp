#include "platform.h"

namespace nntrainer::capi {

void enter_platform() {}

LogSink platform_log() { return {}; }

}  // namespace nntrainer::capi
