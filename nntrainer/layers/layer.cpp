#include "layers/layer.h"

#include <filesystem>
#include <utility>

#include "graph/leaf.h"
#include "layers/activation.h"
#include "layers/assembly.h"
#include "ops/elementwise.h"
#include "ops/shape.h"

namespace nntrainer {

Keys common_layer_keys() {
  return {
      {"type", Kind::kName, kRequired, "the kind of layer"},
      {"input_layers", Kind::kNames, kOptional,
       "what it reads, as name or name(output); by default the layer before"},
      {"input_shape", Kind::kSampleShape, kOptional,
       "C:H:W of one sample, or 1:-1:COLUMNS for recordings of any length; without input_layers, "
       "makes the layer a model input"},
      {"activation", Kind::kChoice, "none", "applied to the output", activation_names()},
      {"flatten", Kind::kFlag, "false", "flattens the output, after the activation"},
      {"trainable", Kind::kFlag, "true", "false freezes the layer"},
      {"clip_grad_by_norm", Kind::kPositive, kOptional,
       "limit for the joint norm of all clipped gradients"},
      {"shared_from", Kind::kName, kOptional,
       "uses the weights of that layer, whose keys decide how they start and train"},
      {"distribute", Kind::kFlag, "false", "applies the layer to each row of a 1:T:F input"},
      {"name", Kind::kText, kOptional, "has no effect; the section names the layer"},
      {"weight_dtype", Kind::kChoice, "fp32", "the type of the weights", "fp32"},
      {"packed", Kind::kFlag, "true", "has no effect"},
      {"loss_scale", Kind::kReal, "1", "has no effect"},
      {"engine", Kind::kChoice, "cpu", "what computes the layer", "cpu"},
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

Value flatten_samples(Value x) {
  return reshape(x, {x.dim(0), 1, 1, product(Dims(x.dims().begin() + 1, x.dims().end()))});
}

Scope::Scope(Properties properties, Values inputs, Assembly& assembly)
    : Properties(std::move(properties)),
      name_(lower_case(section().name)),
      inputs_(std::move(inputs)),
      assembly_(assembly) {}

Graph& Scope::graph() const { return *assembly_.network.graph; }
bool Scope::training() const { return assembly_.mode == Mode::kTraining; }
int Scope::outputs_read() const { return assembly_.layer.outputs_read; }
Value Scope::random_key() const { return assembly_.network.random_key; }

const Properties& Scope::settings() const { return assembly_.settings; }

Steps& Scope::steps() {
  assembly_.layer.minds_padding = true;
  return assembly_.steps;
}

int Scope::axis(std::string_view key) const {
  const int64_t axis = integer(key);
  if (axis < 1 || axis > 3) throw error(key, "is no axis of a sample; use 1 (C), 2 (H) or 3 (W)");
  return static_cast<int>(axis);
}

std::string Scope::path(std::string_view key) const {
  return (std::filesystem::path(assembly_.description.directory) / text(key)).string();
}

void Scope::apply_keys(Parameter& parameter) const {
  const Role role = parameter.role;
  const auto given = [&](std::string_view key) { return has(key) ? real(key) : 0; };
  parameter.decay = given(role == Role::kBias ? "bias_decay" : "weight_decay");
  parameter.clip_norm = given("clip_grad_by_norm");
  if (role == Role::kWeight && has("weight_regularizer") &&
      word("weight_regularizer") == "l2norm") {
    parameter.l2 = real("weight_regularizer_constant");
  }
  if (!parameter.stored && !parameter.initializer) {
    const Shape& shape = parameter.shape;
    parameter.initializer = named_initializer(
        word(role == Role::kBias ? "bias_initializer" : "weight_initializer"),
        parameter.bin_axes.rank() == 0 ? shape : permuted(shape, parameter.bin_axes));
  }
}

Value Scope::parameter(Parameter parameter) {
  const bool trains = parameter.trainable && trainable();
  return this->parameter(std::move(parameter), trains);
}

Value Scope::parameter(Parameter parameter, bool trains) {
  assembly_.layer.declared.push_back({parameter.name});
  parameter.layer = assembly_.layer.owner;
  if (!assembly_.network.language) parameter.name = cat(parameter.layer, ".", parameter.name);
  parameter.trainable = trains && parameter.role != Role::kStatistic;
  parameter.value = state(graph(), parameter.name, {parameter.dtype, to_dims(parameter.shape)});
  apply_keys(parameter);

  Network& network = assembly_.network;
  const auto [known, is_new] = assembly_.parameters.try_emplace(
      parameter.name, Assembly::Declaration{network.parameters.size(), name_});
  if (is_new) return network.parameters.emplace_back(std::move(parameter)).value;

  Parameter& shared = network.parameters[known->second.index];
  const std::string other = std::exchange(known->second.user, name_);
  if (shared.layer != parameter.layer || other == name_) {
    throw invalid("two tensors would be named ", parameter.name, "; rename one of their layers");
  }
  if (shared.value != parameter.value) {
    throw invalid("shared_from: ", parameter.name, " is ", parameter.shape, " here but ",
                  shared.shape, " in ", other, "; give both layers the same sizes");
  }
  if (name_ == parameter.layer) shared = std::move(parameter);
  if (shared.role != Role::kStatistic) return shared.value;
  // Each user of a statistic continues from what the one before made of it.
  for (const Update& update : network.updates) {
    if (update.state == shared.value) return update.value;
  }
  return shared.value;
}

Value Scope::bias(int64_t length, std::string name) {
  return flag("disable_bias") ? Value() : parameter({std::move(name), Role::kBias, {length}});
}

void Scope::update(Value statistic, Value value) {
  ensure(training() && trainable(), "only a layer that is training changes its statistics");
  std::vector<Update>& updates = assembly_.network.updates;
  if (statistic.made_by<Leaf>() != nullptr) {
    updates.push_back({statistic, value});
    return;
  }
  for (Update& earlier : updates) {
    if (earlier.value == statistic) earlier.value = value;
  }
}

void Scope::read_from(InputFile file) { assembly_.network.files.push_back(std::move(file)); }

void Scope::set_bin_layout(std::vector<BinTensor> tensors) {
  assembly_.layer.bin_layout = std::move(tensors);
}

void Scope::refuse_bin(std::string reason) { assembly_.network.bin_refusal = std::move(reason); }

void Scope::become_language_model(std::shared_ptr<const LanguageModel> language) {
  for (const Section& other : assembly_.description.layers()) {
    if (!other.is(name_))
      throw invalid("a language model is the only layer of its model; remove [", other.name, "]");
  }
  assembly_.network.language = std::move(language);
}

Value Scope::model_input(std::string_view name, Type type) {
  const Value x =
      nntrainer::input(graph(), cat("the input ", name, " of [", name_, "]"), std::move(type));
  assembly_.network.inputs.push_back({name_, x});
  return x;
}

void Scope::mark_mask(Value model_input) {
  for (Port& port : assembly_.network.inputs) port.is_mask |= port.value == model_input;
}

Value Scope::text_input(std::shared_ptr<const TextInput> text, int32_t pad_token) {
  Network& network = assembly_.network;
  if (!network.inputs.empty()) throw invalid("a text must be the only input of its model");
  network.text = std::move(text);
  const Value x =
      model_input("tokens", {DType::kI32, {Dim::symbol(kBatchSymbol), Dim::symbol("length")}});
  network.inputs.back().is_padded = true;
  network.inputs.back().pad_token = pad_token;
  return x;
}

void Scope::set_sample_rate(int64_t rate) {
  const int64_t other = std::exchange(assembly_.network.sample_rate, rate);
  if (other != 0 && other != rate)
    throw error("sample_rate", "differs from the ", other, " of another layer; use the same");
}

void Scope::set_typical_extent(std::string symbol, int64_t extent) {
  assembly_.network.typical_extents.emplace_back(std::move(symbol), extent);
}

Value Scope::label(const Dims& dims, Target target) {
  if (label_is_input()) {
    ++assembly_.layer.labels;
    const Value x = assembly_.network.inputs.at(0).value;
    if (x.dtype() == DType::kF32 && product(x.dims()) == product(dims)) return reshape(x, dims);
    throw invalid("label = input needs an output like the input, ", x.type(), ", but it is ", dims);
  }
  const Dim& rows = assembly_.layer.distributed_rows;
  const Dims stored = rows == 0 ? dims : Dims{Dim::symbol(kBatchSymbol), 1, rows, dims.back()};
  // A layer with several outputs takes a label for each.
  const int earlier = assembly_.layer.labels++;
  const std::string output = earlier == 0 ? "" : cat("(", earlier, ")");
  const Value label =
      nntrainer::input(graph(), cat("the label of [", name_, "]", output), {DType::kF32, stored});
  assembly_.network.labels.push_back({.layer = name_, .value = label, .target = target});
  return reshape(label, dims);
}

bool Scope::label_is_input() const { return assembly_.network.label_is_input; }

void Scope::add_score(Value losses) {
  assembly_.notes.push_back({.layer = "score", .value = losses, .is_note = true});
}

std::vector<double> Scope::class_weights(int64_t classes, bool averages) {
  constexpr std::string_view kKey = "class_weights";
  assembly_.uses_class_keys = true;
  if (!settings().has(kKey) || label_is_input()) return {};
  Port& label = assembly_.network.labels.back();
  std::vector<double> weights;
  if (lower_case(settings().text(kKey)) == "balanced") {
    const Measurement* counted =
        measurement(label, cat("classes ", assembly_.layer.labels - 1, " ", name_));
    // Until training has counted them, and after a class was added, they weigh the same.
    if (counted != nullptr && std::ssize(counted->scale) == classes) weights = counted->scale;
  } else {
    try {
      for (const std::string& item : split(settings().text(kKey), ','))
        weights.push_back(parse_real(item));
    } catch (const Error&) {
      weights.clear();
    }
    if (std::ssize(weights) != classes || std::ranges::min(weights) < 0)
      throw settings().error(kKey, "must be balanced, or ", classes, " numbers from 0 up");
  }
  if (averages) label.class_weights = weights;
  return weights;
}

const Measurement* Scope::measurement(Port& port, std::string name) const {
  const Measurements& known = assembly_.description.measurements;
  const auto found = known.find(port.measured_as = std::move(name));
  return found != known.end() ? &found->second : nullptr;
}

const Measurement* Scope::input_measurement() {
  for (Port& port : assembly_.network.inputs) {
    if (port.value == input()) return measurement(port, cat("input ", port.layer));
  }
  return nullptr;
}

const Measurement* Scope::label_measurement() {
  if (label_is_input()) return nullptr;
  return measurement(assembly_.network.labels.back(),
                     cat("label ", assembly_.layer.labels - 1, " ", name_));
}

void Scope::use_batch_statistics(const Dim& values) {
  const Dim each = values / Dim::symbol(kBatchSymbol);
  std::optional<BatchStatistics>& fewest = assembly_.network.batch_statistics;
  if (each.is_constant() && (!fewest || each.value() < fewest->values))
    fewest = {section().place(), each.value()};
}

void Scope::add_loss(Value loss) {
  Value& total = assembly_.network.loss;
  total = total ? total + loss : loss;
}

void Scope::add_summary(LayerSummary row) { assembly_.network.layers.push_back(std::move(row)); }

}  // namespace nntrainer
