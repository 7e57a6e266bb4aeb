#include "layers/layer.h"

#include "graph/leaf.h"
#include "layers/activation.h"
#include "ops/elementwise.h"

namespace nntrainer {

Keys common_layer_keys() {
  return {
      {"type", Kind::kName, kRequired, "the kind of layer"},
      {"input_layers", Kind::kNames, kOptional,
       "what it reads, as name or name(output); by default the layer before"},
      {"input_shape", Kind::kShape, kOptional,
       "C:H:W of one sample; without input_layers, makes the layer a model input"},
      {"activation", Kind::kChoice, "none", "applied to the output", activation_names()},
      {"flatten", Kind::kFlag, "false", "flattens the output, after the activation"},
      {"trainable", Kind::kFlag, "true", "false freezes the layer"},
      {"clip_grad_by_norm", Kind::kPositive, kOptional,
       "limit for the joint norm of all clipped gradients"},
  };
}

Keys weight_keys() {
  return {
      {"weight_initializer", Kind::kChoice, "xavier_uniform", "how weights start",
       kInitializerNames},
      {"bias_initializer", Kind::kChoice, "zeros", "how biases start", kInitializerNames},
      {"disable_bias", Kind::kFlag, "false", "leaves the biases out"},
      {"weight_regularizer", Kind::kChoice, "none", "a penalty on the weights", "none l2norm"},
      {"weight_regularizer_constant", Kind::kNonNegative, "1",
       "the penalty is this / 2 times the sum of squares"},
      {"weight_decay", Kind::kNonNegative, "0", "adds this times a weight to its gradient"},
      {"bias_decay", Kind::kNonNegative, "0", "the same for biases"},
      {"print", Kind::kFlag, "false", "has no effect"},
  };
}

Scope::Scope(Properties properties, Values inputs, Network& network, Mode mode)
    : Properties(std::move(properties)),
      name_(lower_case(section().name)),
      inputs_(std::move(inputs)),
      network_(network),
      mode_(mode) {}

Value Scope::parameter(Parameter parameter) {
  const Role role = parameter.role;
  const auto given = [&](std::string_view key) { return has(key) ? real(key) : 0; };
  parameter.layer = name_;
  parameter.name = cat(name_, ".", parameter.name);
  parameter.trainable = parameter.trainable && trainable() && role != Role::kStatistic;
  parameter.decay = given(role == Role::kBias ? "bias_decay" : "weight_decay");
  parameter.clip_norm = given("clip_grad_by_norm");
  if (role == Role::kWeight && has("weight_regularizer") &&
      word("weight_regularizer") == "l2norm") {
    parameter.l2 = real("weight_regularizer_constant");
  }
  if (!parameter.initializer) {
    const Shape& shape = parameter.shape;
    parameter.initializer = named_initializer(
        word(role == Role::kBias ? "bias_initializer" : "weight_initializer"),
        parameter.bin_axes.rank() == 0 ? shape : permuted(shape, parameter.bin_axes));
  }
  parameter.value = state(graph(), parameter.name, {parameter.dtype, to_dims(parameter.shape)});
  return network_.parameters.emplace_back(std::move(parameter)).value;
}

Value Scope::bias(int64_t length, std::string name) {
  return flag("disable_bias") ? Value() : parameter({std::move(name), Role::kBias, {length}});
}

void Scope::update(Value statistic, Value value) {
  ensure(training() && trainable(), "only a layer that is training changes its statistics");
  network_.updates.push_back({statistic, value});
}

Value Scope::label(const Dims& dims) {
  const Value label =
      nntrainer::input(graph(), cat("the label of [", name_, "]"), {DType::kF32, dims});
  network_.labels.push_back({name_, label});
  return label;
}

void Scope::add_loss(Value loss) { network_.loss = network_.loss ? network_.loss + loss : loss; }

}  // namespace nntrainer
