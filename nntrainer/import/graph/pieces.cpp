#include "import/graph/pieces.h"

#include <algorithm>
#include <map>

#include "graph/program.h"
#include "import/graph/offset_codes.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/matrix/coded_matrix.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

/// `extents[k]` positions from `first[k]` on, along each axis k.
struct Box {
  Shape first;
  Shape extents;

  void add_axis(int64_t position, int64_t extent) {
    first.push_back(position);
    extents.push_back(extent);
  }
};

Shape shape_of(Value x) { return bind_dims(x.dims(), {}); }
Tensor dense(const Tensor& x) { return x.is_contiguous() ? x : x.clone(); }

Tensor view(Tensor x, const Box& box) {
  for (int axis = 0; axis < box.first.rank(); ++axis)
    x = x.slice(axis, box.first[axis], box.extents[axis]);
  return x;
}

/// Whether `y` is a reshape that only adds or drops axes of extent 1.
bool moves_no_axis(Value y) {
  if (!is_reshape(y)) return false;
  Dims from = y.node().inputs[0].dims();
  Dims to = y.dims();
  std::erase(from, Dim(1));
  std::erase(to, Dim(1));
  return from == to;
}

bool is_matrix_product(Value y) {
  const std::optional<MatmulCall> call = matmul_call(y);
  return call && y.rank() == 2 && !call->bias;
}

/// Whether each part of `y` follows from a part of each operand.
bool is_divisible(Value y) {
  return transpose_order(y) || slice_call(y) || moves_no_axis(y) || is_elementwise(*y.node().op) ||
         is_matrix_product(y) || code_format(y);
}

/// The part of operand `k` that `box` of a divisible `y` is made from.
Box source_box(Value y, int k, Box box) {
  if (const std::optional<Axes> order = transpose_order(y)) {
    const Axes back = inverse_permutation(*order);
    return {permuted(box.first, back), permuted(box.extents, back)};
  }
  if (const std::optional<SliceCall> call = slice_call(y)) {
    box.first[call->axis] += call->first.value();
    return box;
  }
  const Shape shape = shape_of(y.node().inputs[k]);
  Box source;
  if (const std::optional<MatmulCall> call = matmul_call(y)) {
    const int kept = (k == 0 ? call->transpose_a : call->transpose_b) ? 1 - k : k;
    source = {{0, 0}, shape};
    source.first[kept] = box.first[k];
    source.extents[kept] = box.extents[k];
    return source;
  }
  const bool broadcasts = is_elementwise(*y.node().op);
  int own = 0;
  for (int axis = 0; axis < shape.rank(); ++axis, ++own) {
    if (broadcasts) own = axis + y.rank() - shape.rank();
    if (shape[axis] == 1) {
      source.add_axis(0, 1);
      --own;
      continue;
    }
    while (y.dim(own) == 1) ++own;
    source.add_axis(box.first[own], box.extents[own]);
  }
  return source;
}

class Parts {
 public:
  explicit Parts(const StateLookup& states) : states_(states) {}

  /// May be a view with any strides.
  Tensor of(Value y, const Box& box) {
    if (!is_divisible(y)) return view(whole(y), box);
    if (code_format(y)) return dequantized(y, box);
    const Values& operands = y.node().inputs;
    std::vector<Tensor> parts;
    parts.reserve(operands.size());
    for (int k = 0; k < std::ssize(operands); ++k)
      parts.push_back(of(operands[k], source_box(y, k, box)));
    if (const std::optional<Axes> order = transpose_order(y)) return parts[0].permuted(*order);
    if (slice_call(y)) return parts[0];
    for (Tensor& part : parts) part = dense(part);
    return moves_no_axis(y) ? parts[0].reshaped(box.extents) : run_now(y.node(), parts)[0];
  }

 private:
  const Tensor& whole(Value y) {
    Tensor& known = wholes_[{y.node().id, y.index()}];
    if (known.empty()) known = *evaluate(y, kMaxElements, states_);
    return known;
  }

  Tensor dequantized(Value y, const Box& box) {
    std::vector<Tensor> stored;
    for (const Value x : y.node().inputs) stored.push_back(whole(x));
    Tensor part = Tensor::uninitialized(box.extents);
    for (int64_t row = 0; row < box.extents[0]; ++row) {
      coding_of(y)->decode(stored, box.first[0] + row, box.first[1], box.extents[1],
                           part.data() + row * box.extents[1]);
    }
    return part;
  }

  const StateLookup& states_;
  std::map<std::pair<int, int>, Tensor> wholes_;
};

}  // namespace

void evaluate_in_pieces(Value value, const StateLookup& states, int64_t piece_bytes,
                        const std::function<void(const Tensor& piece)>& sink) {
  const Shape shape = shape_of(value);
  const int64_t limit = piece_bytes / size_of(value.dtype());
  Parts parts(states);
  for (int64_t done = 0; done < shape.count();) {
    Box box;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const int64_t stride = shape.count(axis + 1, shape.rank());
      const int64_t position = done / stride % shape[axis];
      box.add_axis(position, std::clamp<int64_t>(limit / stride, 1, shape[axis] - position));
    }
    sink(dense(parts.of(value, box)));
    done += box.extents.count();
  }
}

int64_t undivided_bytes(Value value) {
  ValueTable<bool> is_whole(value.graph());
  const std::vector<const Node*> nodes = reachable_nodes({&value, 1});
  int64_t total = 0;
  for (size_t k = nodes.size(); k-- > 0;) {
    const Value y = nodes[k]->output();
    const bool whole = is_whole[y] || !is_divisible(y);
    if (whole && !nodes[k]->inputs.empty() && !is_reshape(nodes[k]->output())) total += bytes_of(y);
    for (const Value x : nodes[k]->inputs) {
      is_whole[x] = is_whole[x] || whole || code_format(y);
      // A part of a product takes whole rows and columns.
      if (is_matrix_product(y)) total += bytes_of(x);
    }
  }
  return total;
}

}  // namespace nntrainer
