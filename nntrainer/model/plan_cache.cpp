#include "model/plan_cache.h"

#include <sys/mman.h>

#include <algorithm>
#include <map>

namespace nntrainer {

Tensor Arena::block(int64_t bytes, int64_t limit) {
  if (!pages_ || bytes_ < bytes || bytes_ > limit) {
    release();  // first, so that two are never held together
    pages_.emplace(bytes);
    bytes_ = bytes;
    // Steps sweep the whole arena, so large pages save address translations and add no resident
    // bytes. It is only advice, which a system may decline.
    madvise(pages_->as<void>(), bytes, MADV_HUGEPAGE);
  }
  return Tensor::borrow(pages_->as<void>(), {bytes_}, DType::kU8);
}

void Arena::release() {
  pages_.reset();
  ++generation_;
}

bool PlanCache::Entry::shrink_to(const Program& program, std::span<const Tensor> inputs) {
  input_shapes.clear();
  generation = -1;
  if (plan.parts || !rebind(plan.last, bind_symbols(program.inputs, inputs))) return false;
  for (const Tensor& x : inputs) input_shapes.push_back(x.shape());
  return true;
}

template <typename Matches>
PlanCache::Entry* PlanCache::touch(Task task, const Matches& matches) {
  const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) {
    return entry.task == task && matches(entry);
  });
  if (found == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found);
  return &entries_.front();
}

PlanCache::Entry* PlanCache::find(Task task, std::span<const Tensor> inputs) {
  return touch(task, [&](const Entry& entry) {
    return std::equal(inputs.begin(), inputs.end(), entry.input_shapes.begin(),
                      entry.input_shapes.end(),
                      [](const Tensor& x, const Shape& shape) { return x.shape() == shape; });
  });
}

PlanCache::Entry* PlanCache::find(Task task, const Bindings& bindings) {
  return touch(task, [&](const Entry& entry) { return entry.bindings == bindings; });
}

PlanCache::Entry& PlanCache::add(Task task, const Program& program, const Bindings& bindings,
                                 ResidentPlan plan, size_t kept) {
  if (find(task, bindings) != nullptr) entries_.pop_front();
  if (entries_.size() >= kept) entries_.pop_back();
  std::vector<Shape> shapes;
  for (const Value x : program.inputs) shapes.push_back(bind_dims(x.dims(), bindings));
  entries_.push_front({task, bindings, std::move(shapes), std::move(plan.plan),
                       std::move(plan.resident), plan.bytes});
  return entries_.front();
}

Bindings bind_symbols(const Values& inputs, std::span<const Tensor> tensors) {
  std::map<std::string, int64_t> extents;
  for (size_t k = 0; k < inputs.size(); ++k) {
    const Shape& shape = tensors[k].shape();
    if (tensors[k].count() == 0 || shape.rank() != inputs[k].rank()) {
      const auto* leaf = inputs[k].made_by<Leaf>();
      throw invalid(leaf != nullptr ? leaf->id() : "an input", " got ", shape, ", but takes ",
                    inputs[k].dims());
    }
    // The first tensor to give a symbol decides; the executor refuses those that disagree.
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (!inputs[k].dim(axis).is_constant())
        extents.emplace(to_string(inputs[k].dim(axis)), shape[axis]);
    }
  }
  return {extents.begin(), extents.end()};
}

}  // namespace nntrainer
