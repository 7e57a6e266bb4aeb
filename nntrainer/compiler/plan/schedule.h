#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/leaf.h"
#include "graph/program.h"

namespace nntrainer {

/// An index into `Schedule::values`.
using ValueId = int;
inline constexpr int kNone = -1;

struct ScheduledValue {
  BoundType type;
  Home home = Home::kArena;
  std::string name{};                        // of an input or a state
  std::shared_ptr<const Tensor> constant{};  // apart, since a plan has many values and few have one
  const Dims* dims = nullptr;  // in the graph; null for a value that a pass has made up

  void become(const Leaf& leaf);
};

struct Instruction {
  std::shared_ptr<const Op> op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  Origin origin;
  bool view = false;  // as the op said when the shapes were bound

  template <typename OpType>
  const OpType* as() const {
    return op ? op->as<OpType>() : nullptr;
  }
};

struct ScheduledUpdate {
  ValueId state;
  ValueId value;
};

/// A program with fixed shapes as a list of instructions, which passes edit in place.
/// Each value is written once, and before it is read.
struct Schedule {
  std::vector<ScheduledValue> values;
  std::vector<Instruction> instructions;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<ScheduledUpdate> updates;
  ValueId guard = kNone;
  Bindings bindings;
  // As in Signature.
  bool frugal = false;
  const kernels::NarrowProducts* narrow = nullptr;

  ValueId add_value(BoundType type, const Dims* dims = nullptr);
  ValueId add_value_like(const ScheduledValue& other) { return add_value(other.type, other.dims); }
  /// Appends an instruction that views `whole` with the type of `like`, and gives its result.
  ValueId add_view(ValueId whole, ValueId like, const Origin& origin);
  Signature signature(const Instruction& instruction) const;

  /// The values that must exist at the end: outputs, new states and the guard.
  std::vector<ValueId> results() const;
};

/// Leaves out whatever only serves to compute the program's inputs.
Schedule lower(const Program& program, const Bindings& bindings);

/// Who writes and reads each value, as positions in `instructions`. Edits make it stale.
struct Uses {
  explicit Uses(const Schedule& schedule);

  std::vector<int> writer;                // kNone for leaves
  std::vector<std::vector<int>> readers;  // rising; once for each operand
  std::vector<bool> is_result;
  std::vector<ValueId> root;   // the value itself, or the one whose bytes it is a view of
  std::vector<int> last_read;  // of a root, through any view; kNone if never read
};

/// Drops the instructions that no result depends on, and those whose op a pass has reset to null.
void remove_dead_instructions(Schedule& schedule);

}  // namespace nntrainer
