#pragma once

#include <map>
#include <set>

#include "graph/program.h"
#include "model/state_store.h"

namespace nntrainer {

/// Starts the name of a state that is no parameter. No layer's name starts with it.
inline constexpr char kDerivedMark = '@';

int64_t bytes_of(const Recipes& recipes);

/// States that have recipes: what follows from frozen parameters, and those parameters that are on
/// file. Each is made when it is first needed and is never saved, so all may be dropped at any
/// time.
class DerivedStates {
 public:
  /// What would be held once these are made too. It allocates nothing.
  int64_t bytes_with(const Recipes& recipes) const;
  int64_t bytes() const { return bytes_; }
  /// It does not own its memory, and holds while `generation` stays the same.
  Tensor get(const std::string& name, Value recipe, StateStore& parameters);
  /// Call it before a parameter in memory may change.
  void forget_source(const std::string& parameter);
  void keep_only(const Recipes& recipes);
  void clear() { keep_only({}); }
  int64_t generation() const { return generation_; }

 private:
  Tensor make(Value recipe, StateStore& parameters);

  std::map<std::string, Tensor> tensors_;
  std::set<std::string> sources_;
  int64_t bytes_ = 0;
  int64_t generation_ = 0;
};

}  // namespace nntrainer
