#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "graph/graph.h"

namespace nntrainer {

class ClassMemory;
class Dataset;
class Model;
struct Meaning;

/// The optional library of the classes' statistics, as `optional_library` gives it.
struct ClassLibrary {
  static constexpr std::string_view kLibrary = "classes";
  static constexpr std::string_view kJob = "new classes and reject";
  /// For [samples, features], 1 for those that lie further out than all but `share` of the known
  /// ones, and else 0, as samples:1:1:1.
  Value (*rejected)(const std::string& statistics, Value features, double share);
  /// `meaning` is that of the weights which a run starts from, with statistics only if the head
  /// trains alone. Throws if the run would forget one of its `old_classes`.
  std::unique_ptr<ClassMemory> (*remember)(Model& model, const Meaning& meaning,
                                           Dataset& prepared_samples, int64_t batch_size);
};

}  // namespace nntrainer
