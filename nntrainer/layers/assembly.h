#pragma once

#include <map>
#include <optional>

#include "layers/network.h"
#include "layers/steps.h"

namespace nntrainer {

/// A network while it is built: what the builder and the layers' scopes share.
struct Assembly {
  struct Declaration {
    size_t index;      // in `Network::parameters`
    std::string user;  // the layer that declared it last
  };

  struct Layer {
    std::string owner{};  // of its weights: itself, unless it shares another's
    int outputs_read = 0;
    Dim distributed_rows = 0;  // 0 without `distribute`
    int labels = 0;
    bool minds_padding = false;
    std::vector<BinTensor> declared{};
    std::optional<std::vector<BinTensor>> bin_layout{};
  };

  Mode mode;
  const Description& description;
  const Properties& settings;  // of [model]
  Steps steps{};
  std::vector<Port> notes{};
  bool uses_class_keys = false;
  Network network{};
  std::map<std::string, Declaration> parameters{};
  Layer layer{};  // the one being built
};

}  // namespace nntrainer
