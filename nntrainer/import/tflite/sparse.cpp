#include <algorithm>
#include <cstring>
#include <span>

#include "import/tflite/tensors.h"

namespace nntrainer::tflite {
namespace {

// Ids of the fields in TFLite's schema.
enum SparsityField : uint8_t { kOrder, kBlockedAxes, kLevels };
enum LevelField : uint8_t {
  kIsCompressed,
  kExtent,
  kSegmentsType,
  kSegments,
  kIndicesType,
  kIndices
};

/// A dense tensor may be this many times the size of its values, and a few elements more.
constexpr int64_t kSparsest = 1024;

using Integers = std::vector<int64_t>;

/// One axis, of blocks or inside one, in the order that the values are stored in.
struct Level {
  int64_t extent;
  int64_t stride;  // in the dense tensor
  bool is_compressed;
  Integers segments;  // where the `indices` of each entry of the level before start
  Integers indices;
};

void require(bool holds) {
  if (!holds) throw damaged("a sparse tensor does not fit its shape");
}

Integers index_vector(const Table& level, int type_field) {
  const uint8_t type = level.number<uint8_t>(type_field);
  const Table numbers = level.table(type_field + 1);
  return type == 1   ? numbers.integers<int32_t>(0)
         : type == 2 ? numbers.integers<uint16_t>(0)
                     : numbers.integers<uint8_t>(0);
}

std::vector<Level> read_levels(const Shape& shape, const Table& sparsity) {
  const Integers order = sparsity.integers<int32_t>(kOrder);
  const Integers blocked = sparsity.integers<int32_t>(kBlockedAxes);
  const std::vector<Table> tables = sparsity.tables(kLevels);
  require(order.size() == shape.rank() + blocked.size() && tables.size() == order.size() &&
          std::ssize(blocked) <= shape.rank());
  Integers extents(shape.begin(), shape.end());
  Integers strides;
  for (int axis = 0; axis < shape.rank(); ++axis)
    strides.push_back(shape.count(axis + 1, shape.rank()));
  for (const int64_t axis : blocked) {
    const auto level = std::ranges::find(order, std::ssize(extents));
    require(axis >= 0 && axis < shape.rank() && level != order.end());
    const int64_t block = tables[level - order.begin()].number<int32_t>(kExtent);
    require(block > 0 && extents[axis] % block == 0);
    extents.push_back(block);
    strides.push_back(strides[axis]);
    extents[axis] /= block;
    strides[axis] *= block;
  }
  std::vector<Level> levels;
  for (size_t k = 0; k < order.size(); ++k) {
    require(order[k] >= 0 && order[k] < std::ssize(order) &&
            std::ranges::count(order, order[k]) == 1);
    levels.push_back(
        {extents[order[k]], strides[order[k]], tables[k].number<uint8_t>(kIsCompressed) != 0,
         index_vector(tables[k], kSegmentsType), index_vector(tables[k], kIndicesType)});
  }
  return levels;
}

/// Calls `place` with the dense position of each value below that entry of the level before.
void walk(std::span<const Level> levels, int64_t entry, int64_t position,
          const std::function<void(int64_t)>& place) {
  if (levels.empty()) return place(position);
  const Level& level = levels.front();
  require(!level.is_compressed || entry + 1 < std::ssize(level.segments));
  const int64_t first = level.is_compressed ? level.segments[entry] : entry * level.extent;
  const int64_t end = level.is_compressed ? level.segments[entry + 1] : first + level.extent;
  require(first >= 0 && end - first <= level.extent &&
          (!level.is_compressed || end <= std::ssize(level.indices)));
  for (int64_t k = first; k < end; ++k) {
    const int64_t index = level.is_compressed ? level.indices[k] : k - first;
    require(index >= 0 && index < level.extent);
    walk(levels.subspan(1), k, position + index * level.stride, place);
  }
}

}  // namespace

TensorSource densified(const TensorSource& values, const Shape& shape, const Table& sparsity) {
  require(bits_of(values.type) >= 8 && shape.count() > 0 &&
          shape.count() / kSparsest <= values.shape.count() + kSparsest);
  const auto levels = std::make_shared<std::vector<Level>>(read_levels(shape, sparsity));
  const auto produce = [values, levels, count = shape.count()](const ByteSink& sink) {
    const int64_t width = bits_of(values.type) / 8;
    const Tensor stored = values.load_bytes();
    std::vector<std::byte> dense(count * width);
    int64_t next = 0;
    walk(*levels, 0, 0, [&](int64_t position) {
      require(next < values.shape.count());
      std::memcpy(&dense[position * width], stored.raw() + next++ * width, width);
    });
    sink(dense.data(), std::ssize(dense));
  };
  return {values.name, values.type, shape, produce};
}

}  // namespace nntrainer::tflite
