#pragma once

#include <model.h>

#include <array>
#include <map>
#include <memory>
#include <mutex>

#include "base/system/process.h"
#include "guard.h"

// A handle is a number that is never used again. It is looked up at each call, so one that is
// stale, made up or of another kind is simply refused.

namespace nntrainer::capi {

struct Object {
  virtual ~Object() = default;

  void* handle = nullptr;
  void* owner = nullptr;  // changed only through `set_owner`
  /// That of the outermost owner guards an object. Recursive, for calls from callbacks.
  std::recursive_mutex mutex;
  int forks = fork_count();  // when it was last seen to be free of threads that are gone
};

struct ModelObject : Object {
  static constexpr const char* kKind = "model";
  ml::train::Model model;
  std::map<const ml::train::Layer*, void*> layers;
  void* optimizer = nullptr;
  void* dataset = nullptr;
};

struct LayerObject : Object {
  static constexpr const char* kKind = "layer";
  std::shared_ptr<ml::train::Layer> part;
};

struct OptimizerObject : Object {
  static constexpr const char* kKind = "optimizer";
  std::shared_ptr<ml::train::Optimizer> part;
  void* scheduler = nullptr;
};

struct SchedulerObject : Object {
  static constexpr const char* kKind = "scheduler";
  std::shared_ptr<ml::train::LearningRateScheduler> part;
};

struct DatasetObject : Object {
  static constexpr const char* kKind = "dataset";
  std::array<std::shared_ptr<ml::train::Dataset>, 3> sources;  // by mode
};

/// Throws in the child of a fork if a thread of the parent had the object's turn.
void require_alive(Object& object);

void* add_handle(std::shared_ptr<Object> object, void* owner = nullptr);
/// Also those of all that it owns.
void remove_handle(void* handle);
/// A null `owner` returns the object to the application. A null `handle` is ignored.
void set_owner(void* handle, void* owner);
/// Null if there is none.
std::shared_ptr<Object> find_object(void* handle);

template <typename Kind>
std::shared_ptr<Kind> find(void* handle) {
  std::shared_ptr<Kind> object = std::dynamic_pointer_cast<Kind>(find_object(handle));
  if (object) return object;
  throw invalid("the ", Kind::kKind, " handle is ",
                handle == nullptr ? "null" : "destroyed or of another kind");
}

/// Waits for the object's turn, and holds it. Throws if the object is destroyed meanwhile, or if
/// it must be `unowned` and is not.
class Turn {
 public:
  Turn(const Object& object, const char* kind, bool unowned);

 private:
  std::shared_ptr<Object> root_;
  std::unique_lock<std::recursive_mutex> lock_;
};

template <typename Kind, bool kUnowned = false>
class Locked {
 public:
  explicit Locked(void* handle)
      : object_(find<Kind>(handle)), turn_(*object_, Kind::kKind, kUnowned) {}

  Kind* operator->() const { return object_.get(); }

 private:
  std::shared_ptr<Kind> object_;
  Turn turn_;
};

/// An object that the application still owns, to attach or to destroy.
template <typename Kind>
using Unowned = Locked<Kind, true>;

/// Guards a call of `body` with the model that `handle` stands for.
template <typename Body>
int with_model(void* handle, const Body& body) noexcept {
  return guard([&] { body(Locked<ModelObject>(handle)->model); });
}

/// Makes `source` the dataset's for that mode, and its model's if it has one.
void set_source(void* dataset, int mode, std::shared_ptr<ml::train::Dataset> source);

}  // namespace nntrainer::capi
