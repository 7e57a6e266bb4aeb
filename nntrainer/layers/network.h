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
class TextInput;

enum class Mode { kInference, kTraining };

/// An input, label or output of a network. Axis 0 is the batch.
struct Port {
  std::string layer;
  Value value;
  bool is_mask = false;  // an input that tells tokens from padding, so it holds only 0 and 1
  Target target = Target::kValues;  // of a label
  /// Of an input whose samples differ in length. Floats are filled up with rows of NaN.
  bool is_padded = false;
  int32_t pad_token = 0;                // and tokens with this
  bool is_note = false;                 // an output that tells about each sample: score or rejected
  std::vector<double> class_weights{};  // of a label whose loss is a mean with those weights
  std::string measured_as{};            // its name among the measurements, if its layer can use one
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
  std::shared_ptr<const TextInput> text;  // set if the first input is the tokens of a text
  int64_t sample_rate = 0;                // likewise for a sound
  bool label_is_input = false;            // there is then no label port
  /// Set if one `fully_connected` layer alone turns `features`, as batch:1:1:width, into classes.
  std::string head;
  Value features;

  /// Without the notes.
  size_t own_outputs() const;
  /// Whether padding can be cut off its inputs, which changes no label and no output.
  bool can_trim() const;
};

/// The keys of [model] that shape the graph.
Keys network_keys();

/// `settings` is the [model] section. Without `simplify` the graph takes the plain path.
/// With `head`, the network's one input is the features of that layer.
Network build_network(const Description& description, const Properties& settings, Mode mode,
                      bool simplify = true, std::string_view head = {});

}  // namespace nntrainer
