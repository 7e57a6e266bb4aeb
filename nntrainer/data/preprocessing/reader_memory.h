#pragma once

#include <cstdint>
#include <string_view>

namespace nntrainer {

/// What a reader may hold under any limit, as one of its fixed buffers.
inline constexpr int64_t kUncountedBytes = 256 << 10;

/// Whether a request's `limit` comes from a budget, which is at most 2^50 bytes.
constexpr bool is_budgeted(int64_t limit) { return limit <= int64_t{1} << 50; }

/// Throws unless `task`, such as "decoding it", may hold that many bytes under a request's `limit`.
void require_memory(int64_t bytes, int64_t limit, std::string_view task);

}  // namespace nntrainer
