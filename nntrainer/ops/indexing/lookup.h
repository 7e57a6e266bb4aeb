#pragma once

#include "graph/op.h"
#include "kernels/elementwise/gather.h"
#include "ops/gather.h"

namespace nntrainer {

/// What the ops that look up a table share. Their last input is the indices.
class Lookup {
 public:
  Lookup(const GatherSettings& settings, const Shape& table, const Shape& indices)
      : shape_{table.count(0, settings.axis), table[settings.axis],
               settings.per_element ? indices[settings.axis] : indices.count(),
               table.count(settings.axis + 1, table.rank()), settings.per_element},
        wrap_(settings.wrap) {}

  const kernels::Gathering& shape() const { return shape_; }
  kernels::ScratchSize scratch() const { return {shape_.index_count() * size_of(DType::kI64)}; }

  const int64_t* positions(const Call& call) const {
    const Tensor& indices = call.inputs.back();
    auto* positions = call.workspace.shared<int64_t>();
    const int64_t bad =
        kernels::resolve_indices(shape_, indices.raw(), indices.dtype(), wrap_, positions);
    if (bad == shape_.index_count()) return positions;
    const std::string index = indices.dtype() == DType::kF32   ? cat(indices.data()[bad])
                              : indices.dtype() == DType::kI32 ? cat(indices.data<int32_t>()[bad])
                                                               : cat(indices.data<int64_t>()[bad]);
    throw invalid("the index ", index, " is outside a table of ", shape_.extent,
                  " entries; use 0 to ", shape_.extent - 1);
  }

 private:
  kernels::Gathering shape_;
  bool wrap_;
};

}  // namespace nntrainer
