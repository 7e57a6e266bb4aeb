#pragma once

#include "model/samples.h"
#include "model/session/session.h"

namespace nntrainer {

/// The optional library for applications whose samples are more than arrays.
struct AppLibrary {
  static constexpr std::string_view kLibrary = "app";
  static constexpr std::string_view kJob = "answers, plans and samples that are not arrays";

  /// The arguments after `samples` are those of `Session::open`. It must outlive the result.
  DatasetPtr (*open)(Session& session, const Samples& samples, const Section& section, Use use,
                     const Dataset* train);
  /// Nothing if it was cancelled.
  std::optional<Answers> (*answer)(Session& session, Dataset& samples);
  MemoryPlan (*plan)(const Model& model);
};

}  // namespace nntrainer
