#pragma once

#include "model/samples.h"
#include "model/session/session.h"

namespace nntrainer::app {

/// See `AppLibrary::open`.
DatasetPtr open(Session& session, const Samples& samples, const Section& section, Use use,
                const Dataset* train);

}  // namespace nntrainer::app
