#pragma once

#include <map>
#include <string>

#include "graph/op.h"
#include "layers/parameter.h"

namespace nntrainer {

/// The tensors that outlive a step, by name. Each is allocated when it is first asked for.
class StateStore {
 public:
  explicit StateStore(uint64_t seed) : seed_(seed) {}

  /// Without an initializer the tensor starts at zero.
  void declare(const std::string& name, const BoundType& type, Initializer initializer = {});

  const Tensor& get(const std::string& name);
  /// Leaves new storage unset.
  const Tensor& get_to_fill(const std::string& name);
  /// Back to its initial values, in the same storage.
  void reset(const std::string& name);

 private:
  struct State {
    BoundType type;
    Initializer initializer;
    Tensor tensor{};
  };

  State& find(const std::string& name);

  uint64_t seed_;
  std::map<std::string, State> states_;
};

}  // namespace nntrainer
