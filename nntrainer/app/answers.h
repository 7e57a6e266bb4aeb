#pragma once

#include "model/samples.h"
#include "model/session/session.h"

namespace nntrainer::app {

/// Nothing if it was cancelled.
std::optional<Answers> answer(Session& session, Dataset& samples);

}  // namespace nntrainer::app
