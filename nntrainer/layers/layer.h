#pragma once

#include <functional>
#include <limits>

#include "layers/network.h"

namespace nntrainer {

/// What one layer sees while it is built: its keys, its inputs and the means to declare state.
/// Values between layers have four axes, N:C:H:W.
class Scope : public Properties {
 public:
  Scope(Properties properties, Values inputs, Network& network, Mode mode);

  const std::string& name() const { return name_; }
  Graph& graph() const { return *network_.graph; }
  const Values& inputs() const { return inputs_; }
  Value input(int index = 0) const { return inputs_.at(index); }
  bool training() const { return mode_ == Mode::kTraining; }
  bool trainable() const { return flag("trainable"); }

  /// Declares a stored tensor, whose `name` is PyTorch's without the layer's. The order of the
  /// calls is the order in a .bin file.
  Value parameter(Parameter parameter);
  /// The layer's bias, or absent under `disable_bias`.
  Value bias(int64_t length, std::string name = "bias");
  /// Gives a statistic its value for the next step.
  void update(Value statistic, Value value);

  /// For `random_uniform`, with `name()` as the stream.
  Value random_key() const { return network_.random_key; }

  /// Makes this layer take a label with each sample.
  Value label(const Dims& dims);
  /// Adds a scalar, a mean over the batch, to the model's loss.
  void add_loss(Value loss);

 private:
  std::string name_;
  Values inputs_;
  Network& network_;
  Mode mode_;
};

inline constexpr int kAnyNumber = std::numeric_limits<int>::max();

/// A layer is its keys and one function from a Scope to its outputs. It has no backward code.
struct LayerType {
  std::string name;
  std::string help;
  Keys keys;  // besides `common_layer_keys`
  std::function<Values(Scope&)> build;
  int min_inputs = 1;
  int max_inputs = 1;
};

/// The keys that every layer takes.
Keys common_layer_keys();
/// Initializers, `disable_bias`, regularisation and decay.
Keys weight_keys();

}  // namespace nntrainer
