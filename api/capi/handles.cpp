#include "handles.h"

#include <cstdint>
#include <vector>

namespace nntrainer::capi {
namespace {

/// `process_mutex` guards it, and each object's `owner` and `forks`.
struct Table {
  std::map<void*, std::shared_ptr<Object>> objects;
  uintptr_t last = 0x40000001;  // odd, so that no real pointer is taken for a handle

  std::shared_ptr<Object> find(void* handle) const {
    const auto found = objects.find(handle);
    return found != objects.end() ? found->second : nullptr;
  }

  std::shared_ptr<Object> root_of(void* handle) const {
    const std::shared_ptr<Object> object = find(handle);
    return object && object->owner != nullptr ? root_of(object->owner) : object;
  }
};

Table& table() {
  // Never destroyed: other threads may still be calling while the process exits.
  static auto* const instance = new Table;
  return *instance;
}

std::shared_ptr<Object> root_of(void* handle) {
  const std::lock_guard lock(process_mutex());
  std::shared_ptr<Object> root = table().root_of(handle);
  if (root) require_alive(*root);
  return root;
}

}  // namespace

void require_alive(Object& object) {
  const std::lock_guard lock(process_mutex());
  if (object.forks == fork_count()) return;
  if (!object.mutex.try_lock())
    throw invalid("the handle was in use when the process forked, so the child cannot use it");
  object.mutex.unlock();
  object.forks = fork_count();
}

void* add_handle(std::shared_ptr<Object> object, void* owner) {
  const std::lock_guard lock(process_mutex());
  void* const handle = std::bit_cast<void*>(table().last += 2);
  object->handle = handle;
  object->owner = owner;
  table().objects.emplace(handle, std::move(object));
  return handle;
}

void remove_handle(void* handle) {
  std::vector<std::shared_ptr<Object>> removed;  // destroyed after the table is free again
  const std::lock_guard lock(process_mutex());
  for (const auto& [key, object] : table().objects) {
    if (table().root_of(key)->handle == handle) removed.push_back(object);
  }
  for (const std::shared_ptr<Object>& object : removed) table().objects.erase(object->handle);
}

void set_owner(void* handle, void* owner) {
  const std::lock_guard lock(process_mutex());
  if (handle != nullptr) table().find(handle)->owner = owner;
}

std::shared_ptr<Object> find_object(void* handle) {
  const std::lock_guard lock(process_mutex());
  return table().find(handle);
}

Turn::Turn(const Object& object, const char* kind, bool unowned) {
  // The owner may change while this thread waits, so it looks again once it has the lock.
  for (std::shared_ptr<Object> root; (root = root_of(object.handle)) != root_ || !root;) {
    if (!root) throw invalid("the ", kind, " was destroyed");
    if (unowned && root.get() != &object) throw invalid("the ", kind, " already has an owner");
    lock_ = {};
    root_ = std::move(root);
    lock_ = std::unique_lock(root_->mutex);
  }
}

}  // namespace nntrainer::capi
