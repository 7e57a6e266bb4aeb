// What a compiled model tells of its layers and tensors.

#include <algorithm>
#include <ostream>

#include "base/numbers.h"
#include "compat/bin_layout.h"
#include "model/trained.h"
#include "model_state.h"

namespace ml::train {
namespace {

using nntrainer::cat;
using nntrainer::invalid;
using nntrainer::Network;
using nntrainer::Parameter;
using nntrainer::Shape;

std::vector<TensorInfo> list_ports(const std::vector<nntrainer::Port>& ports) {
  std::vector<TensorInfo> list;
  for (const nntrainer::Port& port : ports) {
    Shape sample;
    for (int axis = 1; axis < port.value.rank(); ++axis) {
      const nntrainer::Dim extent = port.value.dim(axis);
      sample.push_back(extent.is_constant() ? extent.value() : nntrainer::kUnknown);
    }
    list.push_back({port.layer, sample});
  }
  return list;
}

TensorInfo describe(const Parameter& parameter) {
  const nntrainer::Axes& order = parameter.torch_axes;
  return {parameter.name, order.rank() == 0 ? parameter.shape : permuted(parameter.shape, order)};
}

std::vector<TensorDim> with_batch(const std::vector<TensorInfo>& ports, int64_t batch_size) {
  std::vector<TensorDim> dims;
  for (const auto& [name, sample] : ports) {
    if (sample.rank() > 3 || std::ranges::count(sample, nntrainer::kUnknown) > 0)
      throw invalid(name, " has the shape ", sample, ", which four fixed axes cannot give");
    const auto extent = [&](int axis) { return sample.rank() >= -axis ? sample[axis] : 1; };
    dims.emplace_back(batch_size, extent(-3), extent(-2), extent(-1));
  }
  return dims;
}

const Parameter& find_parameter(const Network& network, const std::string& name, size_t count) {
  std::vector<std::string_view> names;
  for (const Parameter& parameter : network.parameters) {
    names.emplace_back(parameter.name);
    if (parameter.name != name) continue;
    if (parameter.shape.count() == static_cast<int64_t>(count)) return parameter;
    throw invalid(name, " has ", parameter.shape.count(), " elements, but ", count, " were given");
  }
  throw invalid("there is no tensor ", name, "; ",
                names.empty() ? "the model has none" : nntrainer::suggest(name, names));
}

/// NNTrainer's name for a tensor that has PyTorch's.
std::string legacy_name(std::string_view type, std::string_view name) {
  const bool normalises = type.ends_with("normalization");
  if (name == "running_mean") return "moving_mean";
  if (name == "running_var") return "moving_variance";
  if (name == "weight" && type.starts_with("conv")) return "filter";
  if (name == "weight" && normalises) return "gamma";
  if (name == "bias" && normalises) return "beta";
  return std::string(name);
}

nntrainer::Tensor copy_in_bin_layout(const nntrainer::BinTensor& stored,
                                     const nntrainer::Tensor& view) {
  if (stored.ranges.empty()) return view.clone();
  Shape shape = view.shape();
  shape[stored.axis] = 0;
  for (const auto& range : stored.ranges) shape[stored.axis] += range.length;
  nntrainer::Tensor copy = nntrainer::Tensor::uninitialized(shape);
  int64_t next = 0;
  for (const auto& [first, length] : stored.ranges) {
    copy.slice(stored.axis, next, length).assign(view.slice(stored.axis, first, length));
    next += length;
  }
  return copy;
}

void print_shapes(std::ostream& out, const Network& network, const std::string& layer) {
  for (const nntrainer::LayerSummary& row : network.layers) {
    if (row.name != layer) continue;
    for (const nntrainer::Type& output : row.outputs) out << "  " << to_string(output.dims);
    if (!row.sources.empty()) out << "  from " << nntrainer::join(row.sources, ", ");
  }
}

}  // namespace

void Compiled::list_tensors() {
  const Network& network = model.network();
  inputs = list_ports(network.inputs);
  labels = list_ports(network.labels);
  outputs = list_ports(network.outputs);
  if (network.language) {
    inputs = labels = {{network.inputs.front().layer, {nntrainer::kUnknown}}};
    outputs.clear();
  }
  tensors.clear();
  for (const Parameter& parameter : network.parameters) tensors.push_back(describe(parameter));
  trained.reset();
}

const std::vector<TensorInfo>& Model::inputs() const { return state_->compiled().inputs; }
const std::vector<TensorInfo>& Model::labels() const { return state_->compiled().labels; }
const std::vector<TensorInfo>& Model::outputs() const { return state_->compiled().outputs; }
const std::vector<TensorInfo>& Model::tensors() const { return state_->compiled().tensors; }

const std::vector<TensorInfo>& Model::trainedTensors() const {
  Compiled& compiled = state_->compiled();
  if (compiled.trained) return *compiled.trained;
  std::vector<TensorInfo> list;
  for (const Parameter* parameter : trained_parameters(compiled.model))
    list.push_back(describe(*parameter));
  return compiled.trained.emplace(std::move(list));
}

std::vector<std::string> Model::classNames() const {
  return state_->compiled().trainer.class_names();
}

std::vector<size_t> Model::matchColumns(nntrainer::Columns which,
                                        const std::vector<std::string>& names, bool training) {
  return state_->idle().trainer.match_columns(which, names, training);
}

std::vector<TensorDim> Model::getInputDimension() const {
  return with_batch(inputs(), state_->compiled().model.batch_size());
}

std::vector<TensorDim> Model::getOutputDimension() const {
  return with_batch(outputs(), state_->compiled().model.batch_size());
}

void Model::getTensor(const std::string& name, std::span<float> values) {
  nntrainer::Model& model = state_->compiled().model;
  const Parameter& parameter = find_parameter(model.network(), name, values.size());
  copy_as_floats(parameter.torch_view(model.peek(name)), values.data());
}

void Model::setTensor(const std::string& name, std::span<const float> values) {
  Compiled& compiled = state_->idle();
  const Parameter& parameter = find_parameter(compiled.model.network(), name, values.size());
  if (parameter.dtype != nntrainer::DType::kF32)
    throw invalid(name, " is of type ", parameter.dtype, "; only float32 tensors can be set");
  if (const auto position = nntrainer::find_non_finite(values.data(), std::ssize(values)))
    throw invalid(name, ": element ", *position, " is not finite");
  const nntrainer::Tensor view = parameter.torch_view(compiled.session.tensor_to_set(name));
  view.assign(nntrainer::Tensor::borrow(const_cast<float*>(values.data()), view.shape()));
}

std::vector<nntrainer::NamedTensor> Model::getWeights(const std::string& layer_name) {
  nntrainer::Model& model = state_->compiled().model;
  std::shared_ptr<Layer> layer;
  getLayer(layer_name.c_str(), &layer);
  const std::string owner = layer->getName();
  std::vector<nntrainer::NamedTensor> weights;
  for (const nntrainer::PlacedBinTensor& stored : nntrainer::bin_layout(model.network())) {
    const Parameter* parameter = stored.stored;
    if (parameter == nullptr || parameter->layer != owner) continue;
    const std::string name =
        legacy_name(nntrainer::lower_case(layer->getType()),
                    std::string_view(stored.parameter).substr(owner.size() + 1));
    weights.push_back(
        {cat(owner, ":", name),
         copy_in_bin_layout(stored, parameter->bin_view(model.peek(stored.parameter)))});
  }
  if (weights.empty()) throw invalid("the layer ", owner, " has no weights of its own");
  return weights;
}

void Model::summarize(std::ostream& out, ml_train_summary_type_e verbosity) const {
  for (const std::shared_ptr<Layer>& layer : getLayers()) {
    out << layer->getName() << "  " << layer->getType();
    if (isCompiled()) print_shapes(out, state_->built->model.network(), layer->getName());
    out << '\n';
    if (verbosity < ML_TRAIN_SUMMARY_LAYER) continue;
    for (const nntrainer::Entry& entry : layer->section().entries)
      out << "    " << entry.key << " = " << entry.value << '\n';
    if (verbosity < ML_TRAIN_SUMMARY_TENSOR || !isCompiled()) continue;
    for (const Parameter& parameter : state_->built->model.network().parameters) {
      if (parameter.layer == layer->getName())
        out << "    " << parameter.name << "  " << to_string(describe(parameter).shape) << '\n';
    }
  }
}

}  // namespace ml::train
