#include "import/source/connections.h"

namespace nntrainer {

Connections::Connections(ModelFile& file) {
  for (FileNode& node : file.nodes) {
    for (const std::string& name : node.inputs) readers_.emplace(name, &node);
    for (const std::string& name : node.outputs) makers_.emplace(name, &node);
  }
  makers_.erase("");
  for (const FilePort& port : file.outputs) readers_.emplace(port.name, nullptr);
  for (const TensorSource& tensor : file.initializers) stored_.emplace(tensor.name, &tensor);
}

FileNode* Connections::maker(const std::string& tensor, std::string_view type) const {
  const auto found = makers_.find(tensor);
  return found != makers_.end() && (type.empty() || found->second->type == type) ? found->second
                                                                                 : nullptr;
}

FileNode* Connections::only_reader(const std::string& tensor, std::string_view type) const {
  const auto [first, end] = readers_.equal_range(tensor);
  FileNode* reader = first != end && std::next(first) == end ? first->second : nullptr;
  return reader != nullptr && reader->type == type ? reader : nullptr;
}

const TensorSource* Connections::stored(const std::string& tensor) const {
  const auto found = stored_.find(tensor);
  return found != stored_.end() ? found->second : nullptr;
}

void sort_nodes(ModelFile& file) {
  enum class Mark : uint8_t { kNew, kOpen, kPlaced };
  const Connections connections(file);
  std::vector<Mark> marks(file.nodes.size(), Mark::kNew);
  const auto mark = [&](const FileNode* node) -> Mark& { return marks[node - file.nodes.data()]; };
  std::vector<FileNode> sorted;
  sorted.reserve(file.nodes.size());
  std::vector<std::pair<FileNode*, size_t>> open;  // each with its next operand
  for (FileNode& root : file.nodes) {
    if (mark(&root) == Mark::kNew) open.emplace_back(&root, 0);
    while (!open.empty()) {
      FileNode* node = open.back().first;
      const size_t operand = open.back().second++;
      mark(node) = operand < node->inputs.size() ? Mark::kOpen : Mark::kPlaced;
      if (mark(node) == Mark::kPlaced) {
        sorted.push_back(std::move(*node));
        open.pop_back();
      } else if (FileNode* maker = connections.maker(node->inputs[operand])) {
        if (mark(maker) == Mark::kOpen)
          throw invalid("the tensor ", node->inputs[operand], " is computed from itself");
        if (mark(maker) == Mark::kNew) open.emplace_back(maker, 0);
      }
    }
  }
  file.nodes = std::move(sorted);
}

}  // namespace nntrainer
