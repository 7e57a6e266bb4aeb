#pragma once

#include <map>
#include <set>
#include <string>

#include "graph/op.h"
#include "layers/parameter.h"

namespace nntrainer {

/// The tensors that outlive a step, by name. Each is allocated when it is first asked for.
class StateStore {
 public:
  explicit StateStore(uint64_t seed) : seed_(seed) {}

  void declare(const Parameter& parameter);
  /// A tensor that starts at zero.
  void declare(const std::string& name, const BoundType& type);

  /// Whether it was declared as one that starts at zero.
  bool is_slot(const std::string& name) { return !find(name).initializer && !find(name).stored; }
  /// Not null while a frozen parameter is held by its file alone. Plans then read it from there.
  std::shared_ptr<const FileTensor> on_file(const std::string& name) const;
  /// Ends that, or restores it before the tensor has been asked for. Do so before `get`.
  void keep_in_memory(const std::string& name, bool kept = true);
  /// Of all but slots and what is on file.
  int64_t parameter_bytes() const { return parameter_bytes_; }

  const Tensor& get(const std::string& name);
  /// Like `get`, but one that comes from a file and has not been needed yet is not kept.
  Tensor peek(const std::string& name);
  /// Leaves new storage unset.
  const Tensor& get_to_fill(const std::string& name);
  /// Back to its initial values, in the same storage.
  void reset(const std::string& name);

  /// Marks a tensor as half written. `get` refuses it until `get_to_fill` has given it out again.
  void spoil(const std::string& name) { spoilt_.insert(name); }
  bool is_spoilt(const std::string& name) const { return spoilt_.contains(name); }
  void require_intact() const;

  /// Takes over the storage of the tensors that `other` has under the same name and type.
  void share(const StateStore& other);

 private:
  struct State {
    BoundType type;
    Initializer initializer;
    std::function<Tensor()> stored{};
    std::shared_ptr<const FileTensor> file{};
    bool is_on_file = file != nullptr;
    Tensor tensor{};
  };

  void add(const std::string& name, State state);
  State& find(const std::string& name);

  uint64_t seed_;
  int64_t parameter_bytes_ = 0;
  std::map<std::string, State> states_;
  std::set<std::string> spoilt_;
};

}  // namespace nntrainer
