#pragma once

#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "base/error.h"
#include "graph/graph.h"
#include "kernels/operands/workspace.h"
#include "tensor/tensor.h"

namespace nntrainer {

namespace kernels {
struct NarrowProducts;
}

/// A type whose symbols have been given values.
struct BoundType {
  DType dtype;
  Shape shape;

  int64_t bytes() const { return shape.count() * size_of(dtype); }
  bool operator==(const BoundType& other) const = default;
};

/// All that is known about one use of an op when a plan is made.
struct Signature {
  std::vector<BoundType> inputs;
  std::vector<BoundType> outputs;
  Bindings bindings;
  /// Set when a memory budget is tight: choose the kernel with the least scratch, even if slower.
  bool frugal = false;
  /// Not null under `precision = bf16`: what matrix products should use.
  const kernels::NarrowProducts* narrow = nullptr;

  const Shape& in(int index) const { return inputs[index].shape; }
  const Shape& out(int index = 0) const { return outputs[index].shape; }
};

/// The operands of one run, all contiguous. Outputs hold garbage on entry.
struct Call {
  std::span<const Tensor> inputs;
  std::span<const Tensor> outputs;
  kernels::Workspace workspace;
  /// Where these samples start in the batch, when it is run a part at a time.
  int64_t first_sample = 0;

  template <typename T = float>
  const T* in(int index) const {
    return inputs[index].data<T>();
  }
  template <typename T = float>
  T* out(int index = 0) const {
    return outputs[index].data<T>();
  }
};

/// An op made ready for fixed shapes. `run` must not allocate unless it throws, which it may do
/// (outside the pool's loops) for bad data such as an index out of range.
struct Kernel {
  std::function<void(const Call&)> run;
  kernels::ScratchSize scratch{};
  int64_t flops = 0;  // of the plain formula; for profiles and for choosing what to recompute
  int speedup = 1;    // how many of those take the time of one in float32
};

/// What a derivative is written in terms of. Whatever it reads stays in memory until the backward
/// pass, so it should read as little as it can.
struct Backward {
  const Node& node;
  Values output_gradients;   // absent for outputs that the loss does not depend on; never all
  std::vector<bool> wanted;  // by input

  Value x(int index = 0) const { return node.inputs[index]; }
  Value y(int index = 0) const { return node.output(index); }
  Value dy(int index = 0) const { return output_gradients[index]; }
};

/// An immutable operation: its type rule, its derivative and its kernel.
class Op {
 public:
  virtual ~Op() = default;

  /// This op if it is an `OpType`, else null. Where that class is private to its file, the family's
  /// header has a function that asks, such as `is_reshape` or `matmul_call`.
  template <typename OpType>
  const OpType* as() const {
    static_assert(std::is_final_v<OpType>, "only the exact type is compared");
    return typeid(OpType) == typeid(*this) ? static_cast<const OpType*>(this) : nullptr;
  }

  /// For messages and profiles only: a custom op may have any name.
  virtual std::string_view name() const = 0;
  /// Ops of the same type and attributes must compute the same function.
  virtual std::string attributes() const { return {}; }

  /// The output types. Throws an Error that shows the input types if they do not suit.
  virtual std::vector<Type> infer(std::span<const Type> inputs) const = 0;

  /// The loss's gradient for each input. Absent values, also trailing ones left out, mean that
  /// none flows. Gradients that were not wanted are dropped and never run.
  virtual Values gradient(const Backward& backward) const;

  virtual Kernel prepare(const Signature& signature) const = 0;

  /// Whether the one output is input 0 byte for byte, so that nothing has to run.
  virtual bool is_view(const Signature& /*signature*/) const { return false; }

  /// Whether the kernel is still right when `output` starts at the address of `input`, given that
  /// both have the same size in bytes. The planner decides whether that happens.
  virtual bool can_overwrite(int /*input*/, int /*output*/) const { return false; }

  /// Whether one sample's result may depend on another's although every output keeps the batch
  /// axis. A batch is never split around such an op. Reductions over the batch need not say so.
  virtual bool mixes_samples() const { return false; }
};

template <typename OpType>
const OpType* Value::made_by() const {
  return node_->op->as<OpType>();
}

/// Throws unless every input is float32.
void require_float32(std::string_view op, std::span<const Type> inputs);

}  // namespace nntrainer
