#include "import/graph/fixed_batch.h"

#include <algorithm>
#include <optional>

#include "graph/op.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

Dim batch() { return Dim::symbol(kBatchSymbol); }

/// Whether it does whatever the symbols are.
bool divides(const Dim& part, const Dim& whole) {
  return part != 0 && whole / part * part == whole;
}

Dim product_before(const Dims& dims, size_t axis) {
  return product({dims.begin(), dims.begin() + static_cast<int>(axis)});
}

/// The axis of `dims` that has `size` samples in it, with `outside` elements varying more slowly.
/// With one sample, several axes may fit: all describe the same memory, so take the likeliest.
std::optional<size_t> sample_axis(const Dims& dims, const Dim& outside, int64_t size) {
  std::vector<size_t> fitting;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const Dim before = product_before(dims, axis);
    if (!divides(before, outside) || !divides(outside / before * size, dims[axis])) continue;
    if (before == outside && dims[axis] == size) return axis;
    fitting.push_back(axis);
  }
  if (fitting.size() > 1 && fitting.back() + 1 == dims.size()) fitting.pop_back();
  return fitting.empty() ? std::nullopt : std::optional(fitting.back());
}

}  // namespace

bool FixedBatch::has_samples(const Dim& extent) const {
  return size_ > 0 && extent != 0 && divides(batch(), extent);
}

Dim FixedBatch::per_sample(const Dim& extent) const {
  return has_samples(extent) ? extent / batch() : extent;
}

Dim FixedBatch::outer_factor(const Dim& extent) const {
  const auto known = outer_factors_.find(to_string(extent));
  return known != outer_factors_.end() ? known->second : 1;
}

Dims FixedBatch::as_exported(Dims dims) const {
  for (Dim& dim : dims) {
    if (has_samples(dim)) dim = per_sample(dim) * size_;
  }
  return dims;
}

Value FixedBatch::reshape(Value x, Dims dims) {
  const auto from = std::find_if(x.dims().begin(), x.dims().end(),
                                 [&](const Dim& extent) { return has_samples(extent); });
  if (from == x.dims().end()) return nntrainer::reshape(x, dims);
  const Dim outside = product({x.dims().begin(), from}) * outer_factor(*from);
  const std::optional<size_t> axis = sample_axis(dims, outside, size_);
  if (!axis) refuse();
  const Dim outer = outside / product_before(dims, *axis);
  dims[*axis] = dims[*axis] / size_ * batch();
  if (outer_factors_.emplace(to_string(dims[*axis]), outer).first->second != outer) refuse();
  return nntrainer::reshape(x, dims);
}

Value FixedBatch::split_samples(Value x, int axis) const {
  const Dim& extent = x.dim(axis);
  if (!has_samples(extent)) return {};
  if (size_ != 1 || outer_factor(extent) != 1) refuse();
  Dims dims = x.dims();
  dims[axis] = per_sample(extent);
  dims.insert(dims.begin() + axis, batch());
  return nntrainer::reshape(x, dims);
}

Value FixedBatch::with_batch_axis(Value y) const {
  if (!is_single()) return y;
  Dims dims = y.dims();
  while (!dims.empty() && dims.front() == 1) dims.erase(dims.begin());
  if (dims.empty() || !has_samples(dims[0]) || outer_factor(dims[0]) != 1) return y;
  y = nntrainer::reshape(y, dims);
  return dims[0] == batch() ? y : split_samples(y, 0);
}

Value FixedBatch::repeat_like(Value x, const Dims& like) const {
  Dims dims = x.dims();
  // What the file repeated for its own samples can be repeated for any number.
  if (size_ > 1 && is_broadcast(x)) x = with_rank(x.node().inputs[0], x.rank());
  for (size_t axis = 0; axis < std::min(dims.size(), like.size()); ++axis) {
    if (size_ == 0 || like[axis] != batch() || dims[axis] != size_) continue;
    if (x.dims()[axis] != 1) refuse();
    dims[axis] = batch();
  }
  return broadcast_to(x, dims);
}

void FixedBatch::require_within_sample(const Dim& extent) const {
  if (has_samples(extent)) refuse();
}

void FixedBatch::require_samples_kept(const Values& operands, const Values& results) const {
  if (size_ == 0 || std::none_of(operands.begin(), operands.end(),
                                 [&](Value x) { return has_samples(product(x.dims())); })) {
    return;
  }
  for (const Value y : results) {
    const Dim count = product(y.dims());
    if (!has_samples(count) || has_samples(per_sample(count))) refuse();
  }
}

void FixedBatch::refuse() const {
  throw Error(Code::kNotSupported, "the model was exported for a batch of ", size_,
              " and depends on that here; export it with a dynamic batch axis");
}

}  // namespace nntrainer
