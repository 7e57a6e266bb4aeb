// Numbers that are passed to `option` are the ids of fields in the schema.

#include <algorithm>

#include "import/tflite/operation.h"

namespace nntrainer::tflite {
namespace {

constexpr int64_t kToTheEnd = INT32_MAX;

void reshape(Operation& op) {
  const bool has_shape = op.has(1) && op.rank(1) == 1;
  op.finish_moved(
      op.add("Reshape", {op.x(), has_shape ? op.indices(1) : op.integers(op.list_option(0))}));
}

void squeeze(Operation& op) {
  Integers axes = op.list_option(0);
  const bool drops_all = axes.empty();
  // A batch of one goes too, and comes back with the first reshape or at the output.
  for (int64_t axis = 0; drops_all && axis < op.rank(); ++axis) {
    if (op.tensor().shape[axis] == 1) axes.push_back(axis);
  }
  op.finish_moved(axes.empty() ? op.x() : op.add("Squeeze", {op.x(), op.integers(axes)}));
}

void concatenation(Operation& op) {
  op.finish(op.activated(op.add("Concat", op.all(), {{"axis", op.option(0)}}), 1));
}

void pack(Operation& op) {
  Names parts = op.all();
  for (Name& part : parts) part = op.add("Unsqueeze", {part, op.integers({op.option(1)})});
  op.finish(op.add("Concat", parts, {{"axis", op.option(1)}}));
}

void unpack(Operation& op) {
  const Name x = op.x();
  for (size_t k = 0; k < op.results(); ++k)
    op.finish_moved(op.add("Gather", {x, op.integer_constant(static_cast<int64_t>(k))},
                           {{"axis", op.option(1)}}),
                    k);
}

void split(Operation& op, size_t data, size_t axis, const Name& lengths) {
  const Names parts =
      op.add_several(op.results(), "Split", {op.x(data), lengths}, {{"axis", op.axis(axis)}});
  for (size_t k = 0; k < parts.size(); ++k) op.finish(parts[k], k);
}

/// One of the lengths may be -1, for the rest.
void split_unevenly(Operation& op) {
  Integers lengths = op.stored_integers(1);
  if (const auto open = std::ranges::find(lengths, -1); open != lengths.end()) {
    int64_t rest =
        Operation::extent(op.tensor(), resolve_axis(op.axis(2), static_cast<int>(op.rank()))) - 1;
    for (const int64_t length : lengths) rest -= std::clamp<int64_t>(length, -1, kToTheEnd);
    *open = rest;
  }
  split(op, 0, 2, op.integers(lengths));
}

/// TFLite lists both ends of each axis in turn, and ONNX all the starts first.
Name padded(Operation& op, const Name& x, const Integers& pairs, const Name& fill = {},
            const char* mode = "constant") {
  Integers pads;
  for (const size_t end : {0, 1}) {
    for (size_t k = end; k < pairs.size(); k += 2) pads.push_back(pairs[k]);
  }
  return op.add("Pad", {x, op.integers(pads), fill}, {{"mode", mode}});
}

void slice(Operation& op) {
  const Name starts = op.indices(1);
  const Name sizes = op.indices(2);
  const Name takes_rest = op.add("Equal", {sizes, op.integer_constant(-1)});
  const Name ends =
      op.add("Where", {takes_rest, op.integer_constant(kToTheEnd), op.add("Add", {starts, sizes})});
  op.finish_moved(op.add("Slice", {op.x(), starts, ends}));
}

/// Each entry of the bounds, with its bit of each mask, is one item between NumPy's brackets.
void strided_slice(Operation& op) {
  enum Mask : uint8_t { kFromStart, kToEnd, kEllipsis, kNewAxis, kShrinks };
  if (op.byte_option(5) != 0) throw with("offset");
  const Integers steps = op.stored_integers(3);
  const int64_t items = std::ssize(steps);
  if (items > 2 * int64_t{kMaxRank}) throw with(items, " bounds");
  const auto is = [&](Mask mask, int64_t item) { return (op.option(mask) >> item & 1) != 0; };
  const Name starts = op.indices(1);
  const Name ends = op.indices(2);
  Name y = op.x();
  int64_t axis = 0;
  int64_t axes_left = op.rank();
  for (int64_t item = 0; item < items; ++item) {
    const auto bound = [&](const Name& all, Mask mask, int64_t farthest) {
      return is(mask, item) ? op.integers({farthest})
                            : op.add("Gather", {all, op.integers({item})});
    };
    if (is(kEllipsis, item)) {
      int64_t later = 0;
      for (int64_t next = item + 1; next < items; ++next) later += is(kNewAxis, next) ? 0 : 1;
      axis += axes_left - later;
      axes_left = later;
    } else if (is(kNewAxis, item)) {
      y = op.add("Unsqueeze", {y, op.integers({axis++})});
    } else if (is(kShrinks, item)) {
      const Name index = is(kFromStart, item)
                             ? op.integer_constant(0)
                             : op.add("Gather", {starts, op.integer_constant(item)});
      y = op.add("Gather", {y, index}, {{"axis", axis}});
      --axes_left;
    } else {
      const int64_t far = steps[item] > 0 ? kToTheEnd : -kToTheEnd;
      y = op.add("Slice", {y, bound(starts, kFromStart, -far), bound(ends, kToEnd, far),
                           op.integers({axis++}), op.integers({steps[item]})});
      --axes_left;
    }
  }
  op.finish_moved(y);
}

void reverse(Operation& op) {
  const Integers axes = op.stored_integers(1);
  const auto each = [&](int64_t number) { return op.integers(Integers(axes.size(), number)); };
  op.finish_moved(
      op.add("Slice", {op.x(), each(kToTheEnd), each(-kToTheEnd), op.integers(axes), each(-1)}));
}

void gather(Operation& op) {
  if (op.option(1) != 0) throw with("batch_dims");
  op.finish_moved(op.add("Gather", op.all(), {{"axis", op.option(0)}}));
}

void one_hot(Operation& op) {
  const Name is_on = op.add(
      "Equal", {op.add("Unsqueeze", {op.indices(0), op.integers({-1})}),
                op.add("Range", {op.integer_constant(0), op.indices(1), op.integer_constant(1)})});
  if (op.option(0) != -1 && op.option(0) != op.rank()) throw with("an axis that is not the last");
  op.finish(op.add("Where", {is_on, op.x(2), op.x(3)}));
}

// The converter puts the next two operators around a convolution to dilate it.

/// The sizes of the blocks, and the padding or cropping with that of the batch and the channels.
std::pair<Integers, Integers> blocks_and_margins(const Operation& op) {
  const Integers blocks = op.stored_integers(1);
  Integers margins = op.stored_integers(2);
  const auto is_small = [](int64_t number) { return number >= 0 && number <= kToTheEnd; };
  if (std::ssize(blocks) != op.rank() - 2 || blocks.size() > 2 ||
      margins.size() != 2 * blocks.size() || std::ranges::count(blocks, 0) > 0 ||
      !std::ranges::all_of(blocks, is_small) || !std::ranges::all_of(margins, is_small)) {
    throw with("blocks of ", join(blocks, ":"));
  }
  margins.insert(margins.begin(), 2, 0);
  margins.insert(margins.end(), 2, 0);
  return {blocks, margins};
}

/// Reshapes to `split`, transposes, and reshapes to `merged`.
Name regrouped(Operation& op, const Name& x, Integers split, Integers order, Integers merged) {
  for (Integers* shape : {&split, &merged}) shape->push_back(op.tensor().shape.back());
  order.push_back(std::ssize(order));
  const Name moved =
      op.add("Transpose", {op.add("Reshape", {x, op.integers(split)})}, {{"perm", order}});
  return op.add("Reshape", {moved, op.integers(merged)});
}

void space_to_batch(Operation& op) {
  const auto [blocks, pads] = blocks_and_margins(op);
  Integers split = {-1};
  Integers merged = {-1};
  for (size_t k = 0; k < blocks.size(); ++k) {
    merged.push_back(Operation::extent(op.result(), k + 1));
    split.insert(split.end(), {merged.back(), blocks[k]});
  }
  const Integers order = blocks.size() == 1 ? Integers{2, 0, 1} : Integers{2, 4, 0, 1, 3};
  op.finish_moved(regrouped(op, padded(op, op.x(), pads), split, order, merged));
}

void batch_to_space(Operation& op) {
  auto [blocks, crops] = blocks_and_margins(op);
  Integers split = blocks;
  split.push_back(-1);
  Integers merged = {-1};
  for (size_t k = 0; k < blocks.size(); ++k) {
    split.push_back(Operation::extent(op.tensor(), k + 1));
    merged.push_back(split.back() * blocks[k]);
  }
  for (int64_t& crop : crops) crop = -crop;
  const Integers order = blocks.size() == 1 ? Integers{1, 2, 0} : Integers{2, 3, 0, 4, 1};
  op.finish_moved(padded(op, regrouped(op, op.x(), split, order, merged), crops));
}

}  // namespace

Builtins shape_builtins() {
  return {
      {"SHAPE",
       [](Operation& op) { op.give(op.cast(op.add("Shape", {op.x()}), op.result().type)); }},
      {"RESHAPE", reshape, 17},
      {"SQUEEZE", squeeze, 30},
      {"EXPAND_DIMS",
       [](Operation& op) {
         op.finish_moved(op.add("Unsqueeze", {op.x(), op.integers({op.axis(1)})}));
       }},
      {"TRANSPOSE",
       [](Operation& op) {
         op.finish_moved(op.add("Transpose", {op.x()}, {{"perm", op.stored_integers(1)}}));
       }},
      {"CONCATENATION", concatenation, 10},
      {"PACK", pack, 59},
      {"UNPACK", unpack, 64},
      {"SPLIT", [](Operation& op) { split(op, 1, 0, ""); }},
      {"SPLIT_V", split_unevenly},
      {"PAD", [](Operation& op) { op.finish_moved(padded(op, op.x(), op.stored_integers(1))); }},
      {"PADV2",
       [](Operation& op) { op.finish(padded(op, op.x(), op.stored_integers(1), op.x(2))); }},
      {"MIRROR_PAD",
       [](Operation& op) {
         op.finish_moved(padded(op, op.x(), op.stored_integers(1), "",
                                op.byte_option(0) == 0 ? "reflect" : "symmetric"));
       },
       77},
      {"SLICE", slice},
      {"STRIDED_SLICE", strided_slice, 32},
      {"REVERSE_V2", reverse},
      {"GATHER", gather, 23},
      {"GATHER_ND", [](Operation& op) { op.finish_moved(op.add("GatherND", op.all())); }},
      {"EMBEDDING_LOOKUP", [](Operation& op) { op.finish(op.add("Gather", {op.x(1), op.x()})); }},
      {"ONE_HOT", one_hot, 61},
      {"TILE", [](Operation& op) { op.finish_moved(op.add("Tile", op.all())); }},
      {"BROADCAST_TO", [](Operation& op) { op.finish_moved(op.add("Expand", op.all())); }},
      {"FILL", [](Operation& op) { op.finish(op.add("Expand", {op.x(1), op.x()})); }},
      {"SPACE_TO_BATCH_ND", space_to_batch},
      {"BATCH_TO_SPACE_ND", batch_to_space},
  };
}

}  // namespace nntrainer::tflite
