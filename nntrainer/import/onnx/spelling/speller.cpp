#include "import/onnx/spelling/speller.h"

#include <algorithm>
#include <set>
#include <utility>

namespace nntrainer::onnx {
namespace {

constexpr int64_t kOpset = 21;
/// Between a softmax and an output; it also ends the walk around a cycle.
constexpr int kMostNodesAfterProbabilities = 32;

}  // namespace

Attributes Speller::kept(std::string_view names) const {
  Attributes attributes;
  for (const std::string& name : split(names, ' ')) {
    if (const auto found = node_.attributes.find(name); found != node_.attributes.end())
      attributes.insert(*found);
  }
  return attributes;
}

FileNode Speller::step(std::string_view type, Names inputs, Names outputs) const {
  FileNode made{std::string(type), std::move(inputs), std::move(outputs), {},
                node_.name,        node_.module};
  made.kind = kind_of(made);
  made.spelt_from = type_in_file(node_);
  made.is_step = true;
  made.opset = kOpset;
  return made;
}

Names Speller::add_several(size_t results, std::string_view type, Names inputs,
                           Attributes attributes) {
  const Name& first = *std::ranges::max_element(node_.outputs);  // any may be absent
  Names outputs;
  while (outputs.size() < results)
    outputs.push_back(cat(first, " step ", steps_.size(), "-", outputs.size()));
  steps_.push_back(step(type, std::move(inputs), outputs));
  steps_.back().attributes = std::move(attributes);
  return outputs;
}

Name Speller::add(std::string_view type, Names inputs, Attributes attributes) {
  return add_several(1, type, std::move(inputs), std::move(attributes))[0];
}

Name Speller::integer_constant(int64_t number) {
  return add("Constant", {}, {{"value_int", number}});
}

Name Speller::integers(Integers numbers) {
  return add("Constant", {}, {{"value_ints", std::move(numbers)}});
}

Name Speller::real(float number) { return add("Constant", {}, {{"value_float", number}}); }

Name Speller::cast(const Name& x, StoredType type) {
  return add("Cast", {x}, {{"to", number_of(type)}});
}

Name Speller::plus(const Name& x, const Name& y) { return y.empty() ? x : add("Add", {x, y}); }

Name Speller::transposed(const Name& x) {
  return add("Einsum", {x}, {{"equation", "...ij->...ji"}});
}

Name Speller::on_channels_last(std::string_view type, Names operands, Attributes attributes) {
  operands[0] = add("Transpose", {operands[0]}, {{"perm", Integers{0, 3, 1, 2}}});
  return add("Transpose", {add(type, std::move(operands), std::move(attributes))},
             {{"perm", Integers{0, 2, 3, 1}}});
}

Name Speller::store(TensorSource tensor) { return tensors_.emplace_back(std::move(tensor)).name; }

Name Speller::show(const Name& x) {
  Name shown = add("Identity", {x});
  steps_.back().is_step = false;
  is_shown_ = true;
  return shown;
}

void Speller::give(const Name& x, size_t index) {
  if (index >= node_.outputs.size() || node_.outputs[index].empty()) return;
  steps_.push_back(step("Identity", {x}, {node_.outputs[index]}));
  steps_.back().is_step = std::exchange(is_shown_, true);
  given_[index] = true;
}

void Speller::run(const std::function<void()>& spell, std::vector<FileNode>& nodes,
                  std::vector<TensorSource>& tensors) {
  const auto refuse = [&](Names outputs, std::string_view why) {
    steps_.push_back(step(node_.type, node_.inputs, std::move(outputs)));
    steps_.back().kind = NodeKind::kOther;
    steps_.back().is_step = std::exchange(is_shown_, true);
    steps_.back().obstacle = cat(type_in_file(node_), why);
  };
  try {
    spell();
    for (size_t k = 0; k < given_.size(); ++k) {
      if (!given_[k] && !node_.outputs[k].empty())
        refuse({node_.outputs[k]}, cat(" with its result ", k));
    }
  } catch (const Error& error) {
    steps_.clear();
    tensors_.clear();
    is_shown_ = false;
    const std::string_view why = error.what();
    refuse(node_.outputs,
           why.empty() || why.starts_with(' ') ? std::string(why) : cat(", of which ", why));
  }
  std::ranges::move(steps_, std::back_inserter(nodes));
  std::ranges::move(tensors_, std::back_inserter(tensors));
}

void add_each_once(ModelFile& file, std::vector<TensorSource> tensors) {
  std::set<std::string> names;
  for (TensorSource& tensor : tensors) {
    if (names.insert(tensor.name).second) file.initializers.push_back(std::move(tensor));
  }
}

void keep_probabilities(ModelFile& file) {
  const Connections connections(file);
  const auto maker = [&](const FileNode* node) {
    return node == nullptr || node->inputs.empty() ? nullptr : connections.maker(node->inputs[0]);
  };
  for (const FilePort& port : file.outputs) {
    std::vector<std::pair<FileNode*, Name>> roundings;  // where each ends, and what it rounds
    FileNode* node = connections.maker(port.name);
    for (int left = kMostNodesAfterProbabilities; left > 0 && node != nullptr;
         --left, node = maker(node)) {
      if (is_among(" Flatten Identity Reshape Squeeze ", *node)) continue;
      if (node->type != "DequantizeLinear") break;
      FileNode* end = std::exchange(node, maker(node));
      if (node != nullptr && node->type == "Identity") node = maker(node);
      if (node == nullptr || node->type != "QuantizeLinear" || node->inputs.empty() ||
          !std::equal(node->inputs.begin() + 1, node->inputs.end(), end->inputs.begin() + 1,
                      end->inputs.end())) {
        node = nullptr;
        break;
      }
      roundings.emplace_back(end, node->inputs[0]);
    }
    if (node == nullptr || !is_among(" Sigmoid Softmax ", *node)) continue;
    for (const auto& [end, unrounded] : roundings) {
      end->spelt_from = type_in_file(*end);
      end->type = "Identity";
      end->inputs = {unrounded};
      end->attributes.clear();
    }
  }
}

}  // namespace nntrainer::onnx
