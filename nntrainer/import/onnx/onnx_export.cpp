#include "import/onnx/onnx_export.h"

#include "base/json.h"
#include "data/samples/sections.h"
#include "graph/rewrite.h"
#include "import/graph/recognise.h"
#include "import/onnx/export/translation.h"
#include "import/onnx/importer.h"
#include "import/onnx/spelling/read_model.h"
#include "import/source/shared_file.h"
#include "ops/elementwise.h"
#include "ops/read.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

constexpr const char* kPreprocessingKey = "nntrainer.preprocessing";
/// Of the plain graph and the file's nodes, as measured on unrolled recurrent layers.
constexpr int64_t kBytesPerNode = 2 << 10;
/// From here on, float32 resolves less than a hundredth of an input's deviation.
constexpr double kBeyondFloat32 = 0x1p23 / 100;

/// One number, or one for each channel or column of `x`.
Value by_group(Value x, const std::vector<double>& numbers) {
  const Tensor tensor = Tensor::uninitialized({std::ssize(numbers)});
  std::copy(numbers.begin(), numbers.end(), tensor.data());
  const Value row = constant(x.graph(), tensor);
  const bool is_by_first_axis = x.rank() == 4 && x.dim(1) != 1 && x.dim(1) == row.dim(0);
  return is_by_first_axis ? reshape(row, {row.dim(0), 1, 1}) : row;
}

Values with_scaled_inputs(const Network& network, const std::vector<Scaling>& scalings,
                          const Values& outputs) {
  return rewrite(outputs, [&](const Node& node, const HasOneReader& /*has_one_reader*/) -> Values {
    const Value x = node.output();
    for (size_t k = 0; k < std::min(scalings.size(), network.inputs.size()); ++k) {
      const auto& [mean, deviation, precise] = scalings[k];
      if (network.inputs[k].value != x ||
          (mean == Scaling().mean && deviation == Scaling().deviation))
        continue;
      if (precise && scalings[k].is_beyond(kBeyondFloat32)) {
        throw invalid(
            "the input [", network.inputs[k].layer, "] lies so far from zero that the ",
            "float32 of an ONNX file would lose its digits; subtract an offset from the samples");
      }
      return {(x - by_group(x, mean)) / by_group(x, deviation)};
    }
    return {};
  });
}

/// A layer's N:1:1:W becomes N:W, as in the .npy file of a prediction.
Values outputs_of(const Network& network) {
  Values outputs;
  for (const Port& port : network.outputs) {
    const Value y = port.value;
    const bool is_row = y.rank() == 4 && y.dim(1) == 1 && y.dim(2) == 1;
    outputs.push_back(is_row ? reshape(y, {y.dim(0), y.dim(3)}) : y);
  }
  return outputs;
}

/// Holds the last tensors that were read from the model's files, since each piece of a matrix asks
/// again for its numbers, or its codes and scales.
class RecentTensors {
 public:
  explicit RecentTensors(Model& model) : model_(model) {}

  int64_t most_bytes() const {
    int64_t largest = 0;
    int64_t second = 0;
    for (const Parameter& parameter : model_.network().parameters) {
      if (const auto stored = model_.on_file(parameter.name))
        second = std::max(second, stored->type.bytes());
      if (second > largest) std::swap(second, largest);
    }
    return largest + second;
  }

  Tensor get(const std::string& name) {
    if (!model_.on_file(name)) return model_.peek(name);
    if (name != last_.first) std::swap(last_, before_);
    if (name != last_.first) {
      last_ = {};
      last_ = {name, model_.peek(name)};
    }
    return last_.second;
  }

 private:
  Model& model_;
  std::pair<std::string, Tensor> last_, before_;
};

}  // namespace

void export_onnx(const Trainer& trainer, const std::string& path, int quantized_bits) {
  if (quantized_bits != 0 && quantized_bits != 4 && quantized_bits != 8)
    throw invalid("weights cannot be quantised to ", quantized_bits, " bits; use 8 or 4");
  Model& model = trainer.model();
  // On the plain path, attention and recurrent layers are made of ops that every engine has.
  const Network network = model.build(Mode::kInference, false);
  Preprocessing preprocessing = trainer.preprocessing();
  if (preprocessing.scalings.empty() &&
      data_section(model.description(), "train_set").flag("standardize"))
    throw invalid("standardize needs the statistics that training saves; load those weights first");
  const Values outputs = with_scaled_inputs(network, preprocessing.scalings, outputs_of(network));
  Metadata metadata;
  if (!preprocessing.classes.empty()) metadata["classes"] = to_json(preprocessing.classes);
  preprocessing.scalings.clear();  // the graph has them
  metadata[kPreprocessingKey] = preprocessing.to_json();
  RecentTensors recent(model);
  const std::function<Tensor(const Leaf&)> states = [&](const Leaf& state) {
    return recent.get(state.id());
  };
  onnx::Translation translation(network, states, quantized_bits);
  ModelFile file = translation.finish(merge_adapters(outputs));
  model.require_spare_memory(translation.working_bytes() + recent.most_bytes() +
                             kBytesPerNode * network.graph->size());
  file.metadata = metadata;
  OutputFile output(path);
  onnx::write_file(file, [&](const void* bytes, int64_t count) { output.write(bytes, count); });
  output.commit();
}

std::optional<Preprocessing> exported_preprocessing(const std::string& path) {
  const Metadata metadata = shared_file(path, onnx::read_model)->metadata;
  const auto found = metadata.find(kPreprocessingKey);
  if (found == metadata.end()) return std::nullopt;
  try {
    return Preprocessing::from_json(found->second);
  } catch (const Error& error) {
    throw error.at(path);
  }
}

}  // namespace nntrainer
