#include "import/onnx/spelling/read_model.h"

#include <algorithm>

#include "import/onnx/spelling/spellings.h"

namespace nntrainer::onnx {
namespace {

const std::map<std::string_view, Spelling>& spellings() {
  static const auto table = [] {
    std::map<std::string_view, Spelling> all;
    for (const auto family : {classical_spellings, fused_spellings, quantized_spellings}) {
      for (const Spelling& entry : family()) all.emplace(entry.type, entry);
    }
    return all;
  }();
  return table;
}

bool holds_only_zeros(const TensorSource& tensor) {
  bool zeros = number_format(tensor.type).has_value();
  if (!zeros) return false;
  tensor.stream([&](const void* bytes, int64_t count) {
    zeros = zeros && std::count(static_cast<const char*>(bytes),
                                static_cast<const char*>(bytes) + count, 0) == count;
  });
  return zeros;
}

bool is_all_zeros(const Connections& file, Name name) {
  constexpr int kMostNodes = 16;
  for (int k = 0; k < kMostNodes; ++k) {
    if (const TensorSource* tensor = file.stored(name)) return holds_only_zeros(*tensor);
    const FileNode* node = file.maker(name);
    if (node == nullptr) return false;
    if (is_among(" Constant ConstantOfShape ", *node)) {
      if (node->attributes.empty()) return node->type == "ConstantOfShape";
      const Attribute& value = node->attributes.begin()->second;
      if (const auto* number = std::get_if<float>(&value)) return *number == 0;
      return std::holds_alternative<TensorSource>(value) &&
             holds_only_zeros(std::get<TensorSource>(value));
    }
    if (node->inputs.empty() || !is_among(" Cast CastLike Expand Gather Identity Reshape Slice "
                                          "Split Squeeze Tile Transpose Unsqueeze ",
                                          *node))
      return false;
    name = node->inputs[0];
  }
  return false;
}

/// Exporters spell out the zeros that a recurrent node starts from, and has for peepholes.
void drop_zero_states(ModelFile& file) {
  constexpr size_t kFirstState = 5;
  const Connections connections(file);
  for (FileNode& node : file.nodes) {
    if (!is_among(" GRU LSTM RNN com.microsoft.DynamicQuantizeLSTM ", node)) continue;
    for (size_t k = kFirstState; k < std::min(node.inputs.size(), kFirstState + 3); ++k) {
      if (is_all_zeros(connections, node.inputs[k])) node.inputs[k].clear();
    }
  }
}

void spell_nodes(ModelFile& file) {
  const Connections connections(file);
  std::vector<FileNode> nodes;
  std::vector<TensorSource> tensors;
  for (const FileNode& node : file.nodes) {
    // Until operator set 11, Resize was Upsample by another name.
    const auto found = spellings().find(
        node.type == "Resize" && file.opset < 11 ? "Upsample" : std::string_view(node.type));
    if (found == spellings().end() || node.outputs.empty()) {
      nodes.push_back(node);
      continue;
    }
    Speller speller(node);
    const auto spell = [&] {
      const Attributes known = speller.kept(found->second.attributes);
      for (const auto& [name, value] : node.attributes) {
        if (!known.contains(name)) throw with(name);
      }
      found->second.spell(speller, connections);
    };
    speller.run(spell, nodes, tensors);
  }
  file.nodes = std::move(nodes);
  add_each_once(file, std::move(tensors));
}

}  // namespace

ModelFile read_model(const InputFile& input) {
  ModelFile file = parse_file(input);
  for (FileNode& node : file.nodes) {
    if (node.name.empty() && !node.outputs.empty())
      node.name = node.outputs[0].empty() ? node.outputs.back() : node.outputs[0];
  }
  drop_zero_states(file);
  join_dynamic_products(file);
  number_labels(file);
  spell_nodes(file);
  keep_probabilities(file);
  sort_nodes(file);
  return file;
}

std::vector<std::string_view> spelt_operators() {
  std::vector<std::string_view> types;
  for (const auto& [type, entry] : spellings()) {
    if (!type.starts_with("nntrainer.")) types.push_back(type);
  }
  return types;
}

}  // namespace nntrainer::onnx
