#pragma once

#include <functional>
#include <limits>

#include "layers/network.h"

namespace nntrainer {

struct Assembly;
class Steps;

/// What one layer sees while it is built: its keys, its inputs and the means to declare state.
/// Values between layers have four axes, N:C:H:W.
class Scope : public Properties {
 public:
  Scope(Properties properties, Values inputs, Assembly& assembly);

  const std::string& name() const { return name_; }
  Graph& graph() const;
  const Values& inputs() const { return inputs_; }
  Value input(int index = 0) const { return inputs_.at(index); }
  bool training() const;
  bool trainable() const { return flag("trainable"); }
  /// One more than the highest output that another layer reads; 0 if none does.
  int outputs_read() const;

  /// The [model] section.
  const Properties& settings() const;
  /// A layer that asks for these sees to it that padding changes none of its results. Any other is
  /// refused if it mixes the steps of recordings.
  Steps& steps();

  /// The key's value, which must be 1, 2 or 3.
  int axis(std::string_view key = "axis") const;
  /// The key's value, with a relative path starting from the model file's directory.
  std::string path(std::string_view key) const;

  /// Declares a stored tensor, whose `name` is PyTorch's without the layer's.
  Value parameter(Parameter parameter);
  /// The same, but `trains` decides alone, whatever the layer's `trainable` key says.
  Value parameter(Parameter parameter, bool trains);
  /// The layer's bias, or absent under `disable_bias`.
  Value bias(int64_t length, std::string name = "bias");
  /// Gives a statistic its value for the next step.
  void update(Value statistic, Value value);

  /// Names a file that this layer is built from. No output may replace it, and the model refuses
  /// to run once it has been written into.
  void read_from(InputFile file);

  /// What a .bin file holds for this layer, in order, under the names given to `parameter`.
  /// Without this call it is each parameter whole, in the order of declaration.
  void set_bin_layout(std::vector<BinTensor> tensors);
  /// Makes reading or writing a .bin file an error that gives `reason`.
  void refuse_bin(std::string reason);

  /// Makes this layer the whole model. Its tensors have their own names, without the layer's.
  void become_language_model(std::shared_ptr<const LanguageModel> language);

  /// For `random_uniform`, with `name()` as the stream.
  Value random_key() const;

  /// Makes the model take one more input. Axis 0 is `kBatchSymbol`; other axes may be symbols too.
  Value model_input(std::string_view name, Type type);
  /// Makes samples whose values for that model input are not all 0 or 1 an error.
  void mark_mask(Value model_input);
  /// Makes the model take the tokens of a text, filled up with `pad_token`, as batch:length.
  Value text_input(std::shared_ptr<const TextInput> text, int32_t pad_token);
  /// Says that the model's first input is a sound with that many samples a second.
  void set_sample_rate(int64_t rate);
  /// The extent to assume for such a symbol when there are no samples, as in `check` and `bench`.
  void set_typical_extent(std::string symbol, int64_t extent);
  /// Makes this layer take a label with each sample.
  Value label(const Dims& dims, Target target = Target::kValues);
  /// Whether that gives the model's input. The loss must then `add_score`.
  bool label_is_input() const;
  /// Makes each sample's loss, batch:1:1:1, an output of the model.
  void add_score(Value losses);
  /// What `class_weights` gives that many classes of the label that it took last, or nothing.
  /// `averages` says that the loss is divided by the sum of its labels' weights.
  std::vector<double> class_weights(int64_t classes, bool averages);
  // What training measured of the model input that this layer takes, or of the label that it took
  // last. Null if the weights came without that.
  const Measurement* input_measurement();
  const Measurement* label_measurement();
  /// Says that training takes statistics over that many values of a batch.
  void use_batch_statistics(const Dim& values);
  /// Adds a scalar, a mean over the batch, to the model's loss.
  void add_loss(Value loss);

  /// Lists a part of this layer in the summary, above the layer's own row.
  void add_summary(LayerSummary row);

 private:
  void apply_keys(Parameter& parameter) const;
  const Measurement* measurement(Port& port, std::string name) const;

  std::string name_;
  Values inputs_;
  Assembly& assembly_;
};

inline constexpr int kAnyNumber = std::numeric_limits<int>::max();

/// Of one layer.
inline constexpr int kMaxOutputs = 65536;

/// A layer is its keys and one function from a Scope to its outputs. It has no backward code.
struct LayerType {
  std::string name;
  std::string help;
  Keys keys;  // besides `common_layer_keys`, whose defaults they may override
  std::function<Values(Scope&)> build;
  /// With 0, the layer may come first without `input_shape`; it then gets no inputs.
  int min_inputs = 1;
  int max_inputs = 1;
};

/// The keys that every layer takes.
Keys common_layer_keys();
/// Initializers, `disable_bias`, regularisation and decay.
Keys weight_keys();

/// N:1:1:everything else, in the same order.
Value flatten_samples(Value x);

}  // namespace nntrainer
