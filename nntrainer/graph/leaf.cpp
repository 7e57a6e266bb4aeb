#include "graph/leaf.h"

#include <utility>

namespace nntrainer {
namespace {

Value leaf(Graph& graph, Home home, std::string id, Type type, Tensor constant = {}) {
  return graph
      .add(std::make_shared<Leaf>(home, std::move(id), std::move(type), std::move(constant)), {})
      .output();
}

}  // namespace

Leaf::Leaf(Home home, std::string id, Type type, Tensor constant)
    : home_(home), id_(std::move(id)), type_(std::move(type)), constant_(std::move(constant)) {}

std::string Leaf::attributes() const { return cat(static_cast<int>(home_), " ", type_, " ", id_); }

Value input(Graph& graph, std::string name, Type type) {
  return leaf(graph, Home::kInput, std::move(name), std::move(type));
}

Value state(Graph& graph, std::string name, Type type) {
  return leaf(graph, Home::kState, std::move(name), std::move(type));
}

Value constant(Graph& graph, const Tensor& tensor) {
  ensure(!tensor.empty(), "a constant has storage");
  const Tensor dense = tensor.is_contiguous() ? tensor : tensor.clone();
  // Small constants are the same if their bytes are, large ones if their address is.
  constexpr size_t kLargestComparedBytes = 64;
  std::string id =
      dense.bytes() <= kLargestComparedBytes
          ? cat("=", std::string_view(reinterpret_cast<const char*>(dense.raw()), dense.bytes()))
          : cat("@", reinterpret_cast<uintptr_t>(dense.raw()));
  return leaf(graph, Home::kConstant, std::move(id), {dense.dtype(), to_dims(dense.shape())},
              dense);
}

const Tensor* constant_of(Value value) {
  const auto* source = value.made_by<Leaf>();
  return source != nullptr && source->home() == Home::kConstant ? &source->constant() : nullptr;
}

}  // namespace nntrainer
