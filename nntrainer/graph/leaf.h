#pragma once

#include <optional>

#include "graph/op.h"

namespace nntrainer {

/// Where a value's bytes are while a plan runs.
enum class Home {
  kArena,     // computed by the plan
  kInput,     // handed to each run: samples, labels, step scalars
  kState,     // outlives the runs and may be updated: parameters, optimizer slots
  kConstant,  // held by the graph
};

/// A value that no kernel computes. Inputs and states are identified by their names.
class Leaf final : public Op {
 public:
  Leaf(Home home, std::string id, Type type, Tensor constant = {});

  Home home() const { return home_; }
  const std::string& id() const { return id_; }
  const Tensor& constant() const { return constant_; }

  std::string_view name() const override { return "leaf"; }
  std::string attributes() const override;
  std::vector<Type> infer(std::span<const Type> /*inputs*/) const override { return {type_}; }
  Kernel prepare(const Signature& /*signature*/) const override { return {}; }

 private:
  Home home_;
  std::string id_;
  Type type_;
  Tensor constant_;
};

Value input(Graph& graph, std::string name, Type type);
Value state(Graph& graph, std::string name, Type type);
/// The graph keeps `tensor`, which must not change afterwards.
Value constant(Graph& graph, const Tensor& tensor);

/// The tensor behind a constant, or null for any other value.
const Tensor* constant_of(Value value);

}  // namespace nntrainer
