#pragma once

#include <map>

#include "graph/program.h"
#include "layers/network.h"
#include "model/state_store.h"

namespace nntrainer {

/// By the name of a state that is derived: the op on parameters that makes it, such as a `Pack`.
using Recipes = std::map<std::string, Value>;

/// The program with the frozen matrices that come from a file packed ahead, where that pays at
/// these extents. It gives the same bits. `recipes` gets the states that it newly reads.
Program with_packed_weights(const Program& program, const Network& network,
                            const Bindings& bindings, Recipes& recipes);

int64_t bytes_of(const Recipes& recipes);

/// States that follow from parameters. Each is made when it is first needed and is never saved, so
/// all may be dropped at any time.
class DerivedStates {
 public:
  /// What would be held once these are made too. It allocates nothing.
  int64_t bytes_with(const Recipes& recipes) const;
  /// It does not own its memory, and holds while `generation` stays the same.
  Tensor get(const std::string& name, Value recipe, StateStore& parameters);

  /// Call it before the parameter may change.
  void forget_source(const std::string& parameter);
  void clear();
  int64_t generation() const { return generation_; }

 private:
  std::map<std::string, Tensor> tensors_;
  std::set<std::string> sources_;
  int64_t bytes_ = 0;
  int64_t generation_ = 0;
};

}  // namespace nntrainer
