#include "layers/types/padding.h"

#include <algorithm>
#include <limits>

namespace nntrainer {
namespace {

constexpr std::string_view kKey = "padding";

WindowAxis padded(WindowAxis axis, int64_t before, int64_t after) {
  axis.before = before;
  axis.after = after;
  return axis;
}

/// The cells to add so that there are `extent / stride` outputs, rounded up.
int64_t same_total(const WindowAxis& axis, const Dim& dim) {
  if (!dim.is_constant() && axis.stride > 1)
    throw invalid("with a stride, this padding would depend on the length; give it as numbers");
  const int64_t extent = dim.is_constant() ? dim.value() : 1;
  return std::max<int64_t>(
      0, (ceil_div(extent, axis.stride) - 1) * axis.stride + axis.reach() - extent);
}

WindowAxis same(const WindowAxis& axis, const Dim& extent) {
  const int64_t total = same_total(axis, extent);
  return padded(axis, total / 2, total - total / 2);
}

bool says(const Properties& keys, const std::string& word) {
  return keys.words(kKey) == std::vector{word};
}

/// Empty unless every item is a number of cells.
std::vector<int64_t> cell_counts(const Properties& keys) {
  if (says(keys, "valid")) return {0};
  std::vector<int64_t> counts;
  for (const std::string& word : keys.words(kKey)) {
    try {
      counts.push_back(parse_integer(word));
    } catch (const Error&) {
      return {};
    }
    if (counts.back() < 0 || counts.back() > std::numeric_limits<int32_t>::max()) return {};
  }
  return counts;
}

}  // namespace

Window with_padding(const Properties& keys, Window window, const Dim& height, const Dim& width) {
  if (says(keys, "same")) return {same(window.rows, height), same(window.columns, width)};
  const std::vector<int64_t> n = cell_counts(keys);
  if (n.size() == 4) return {padded(window.rows, n[0], n[1]), padded(window.columns, n[2], n[3])};
  if (n.size() == 1 || n.size() == 2) {
    return {padded(window.rows, n.front(), n.front()), padded(window.columns, n.back(), n.back())};
  }
  throw keys.error(kKey, "is not a padding for images; use valid, same, or one, two or four whole ",
                   "numbers from 0");
}

WindowAxis with_padding(const Properties& keys, WindowAxis axis, const Dim& width) {
  if (says(keys, "same")) return same(axis, width);
  if (says(keys, "causal")) return padded(axis, same_total(axis, width), 0);
  const std::vector<int64_t> n = cell_counts(keys);
  if (n.size() == 1 || n.size() == 2) return padded(axis, n.front(), n.back());
  throw keys.error(kKey, "is not a padding for sequences; use valid, same, causal, or one or two ",
                   "whole numbers from 0");
}

}  // namespace nntrainer
