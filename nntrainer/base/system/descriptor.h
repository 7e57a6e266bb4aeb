#pragma once

#include <cerrno>

#include "base/system/file.h"

namespace nntrainer {

// Calls on descriptors, for the classes of file.h.

template <typename Call>
auto uninterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

void read_fully(int descriptor, int64_t offset, void* to, int64_t bytes, std::string_view name);
/// A negative `offset` writes at the descriptor's position.
void write_fully(int descriptor, int64_t offset, const void* from, int64_t bytes,
                 std::string_view name, std::string_view action = "write");

}  // namespace nntrainer
