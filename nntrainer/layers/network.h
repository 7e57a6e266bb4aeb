#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/keys/properties.h"
#include "base/system/file.h"
#include "base/target.h"
#include "graph/program.h"
#include "layers/parameter.h"

namespace nntrainer {

class LanguageModel;

enum class Mode { kInference, kTraining };

/// An input, label or output of a network. Axis 0 is the batch.
struct Port {
  std::string layer;
  Value value;
  bool is_mask = false;  // an input that tells tokens from padding, so it holds only 0 and 1
  Target target = Target::kValues;  // of a label
  std::string measured_as{};        // its name among the measurements, if its layer can use one
};

/// What `check` and summaries show of a layer.
struct LayerSummary {
  std::string name;
  std::string type;
  std::vector<std::string> sources;
  std::vector<Type> outputs;
};

/// The stored tensors that one layer uses.
struct LayerTensors {
  std::string owner;  // the layer itself, unless it shares another's
  bool trainable;
  std::vector<BinTensor> tensors;
};

/// A layer that trains on statistics of the batch.
struct BatchStatistics {
  std::string place;
  int64_t values;  // that one sample adds to each statistic
};

/// The forward graph of a model in one mode. Both modes have the same parameters and ports.
struct Network {
  std::unique_ptr<Graph> graph;
  std::vector<LayerSummary> layers;
  std::vector<Parameter> parameters;  // each once, however many layers share it
  std::vector<Port> inputs;           // in the order of a .dat record
  std::vector<Port> labels;           // likewise
  std::vector<Port> outputs;          // in file order
  Value loss;                         // a scalar; absent if the model has none
  Value penalty;                // added to the reported loss; its gradient is the optimizer's job
  Value random_key;             // an input: a u64 scalar that differs from step to step
  std::vector<Update> updates;  // of statistics; empty in inference
  Bindings typical_extents;     // of the symbols besides the batch, for plans made without samples
  std::vector<InputFile>
      files;  // that parameters are read or mapped from while the model is in use
  std::optional<BatchStatistics> batch_statistics;  // the one with the fewest values
  std::vector<LayerTensors> layer_tensors;          // in the order that the layers were built
  std::string bin_refusal;  // why no .bin file can serve this model; usually empty
  /// Set if the network is one. Its ports then take what `TokenParts` makes of a batch.
  std::shared_ptr<const LanguageModel> language;
};

/// The keys of [model] that shape the graph.
Keys network_keys();

/// `settings` is the [model] section. Without `simplify` the graph takes the plain path.
Network build_network(const Description& description, const Properties& settings, Mode mode,
                      bool simplify = true);

}  // namespace nntrainer
