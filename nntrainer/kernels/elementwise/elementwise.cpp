#include "kernels/elementwise/elementwise.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <optional>

#include "base/error.h"
#include "kernels/elementwise/loop_sequence.h"
#include "kernels/operands/strided.h"

namespace nntrainer::kernels {
namespace {

constexpr int kMaxOperands = Formula::kMaxInputs + 1;
constexpr int64_t kBufferBytes = 16384;  // for all buffers: half a first-level cache
constexpr int64_t kLongestBlock = 512;
constexpr int64_t kWidestVector = 16;
constexpr int64_t kCostPerTask = 65536;
constexpr int64_t kShortestTask = 4096;

/// The output's axes, merged wherever all operands step evenly, and each operand's strides on them.
struct Layout {
  Layout(std::span<const ElementView> operands, const Shape& shape) {
    for (int axis = -shape.rank(); axis < 0; ++axis) {
      if (shape[axis] == 1) continue;
      const auto stride_of = [&](const ElementView& x) {
        return -axis > x.shape->rank() || (*x.shape)[axis] == 1 ? 0 : (*x.strides)[axis];
      };
      bool merges = rank > 0;
      for (size_t k = 0; merges && k < operands.size(); ++k) {
        merges = strides[k][rank - 1] == stride_of(operands[k]) * shape[axis];
      }
      if (!merges) extents[rank++] = 1;
      extents[rank - 1] *= shape[axis];
      for (size_t k = 0; k < operands.size(); ++k) strides[k][rank - 1] = stride_of(operands[k]);
    }
    if (rank > 0) return;
    extents[rank++] = 1;
    for (size_t k = 0; k < operands.size(); ++k) strides[k][0] = 1;
  }

  /// Whether the operand's elements are consecutive along the axes from `first_axis` on.
  bool is_dense(int operand, int first_axis) const {
    int64_t dense = 1;
    for (int axis = rank - 1; axis >= first_axis; dense *= extents[axis--]) {
      if (strides[operand][axis] != dense) return false;
    }
    return true;
  }

  int rank = 0;
  std::array<int64_t, kMaxRank> extents;
  std::array<std::array<int64_t, kMaxRank>, kMaxOperands> strides;
};

/// A block is a few positions on one axis, the cut axis, with all of the axes behind it. So every
/// block sees an operand through the same strides. Where those are dense, the loops work on the
/// operand itself. Other inputs are gathered into a buffer, but only when their address has
/// changed: a scalar, or a vector repeated along short rows, is laid out once and then costs
/// nothing.
class Evaluation {
 public:
  /// The last operand is the output.
  Evaluation(const Formula& formula, std::span<const ElementView> operands)
      : sequence_(formula), layout_(operands, *operands.back().shape), output_(formula.inputs()) {
    int buffers = sequence_.buffers();
    for (int k = 0; k <= output_; ++k) {
      operands_[k].data = operands[k].data;
      operands_[k].size = size_of(k < output_ ? formula.dtype(k) : formula.result_dtype());
      if (operands[k].data == nullptr || !layout_.is_dense(k, 0)) operands_[k].buffer = buffers++;
    }
    const int64_t fitting = kBufferBytes / (std::max(buffers, 1) * sequence_.widest());
    const int64_t capacity = std::min(kLongestBlock, fitting / kWidestVector * kWidestVector);
    buffer_bytes_ = capacity * sequence_.widest();
    cut(capacity);
    for (int k = 0; k <= output_; ++k) {
      if (!layout_.is_dense(k, cut_axis_)) operands_[k].copy = copy_loop(k);
    }
  }

  int64_t blocks() const { return blocks_; }
  int64_t block_length() const { return rows_ * row_length_; }

  /// Returns the step that met an element without a result, or null.
  const LoopSequence::Step* run(int64_t begin, int64_t end) const {
    alignas(64) std::array<std::byte, kBufferBytes> buffers;
    const auto buffer = [&](int number) { return buffers.data() + number * buffer_bytes_; };
    const std::span<const LoopSequence::Step> steps = sequence_.steps();
    std::array<std::byte*, LoopSequence::kMaxRegisters> registers;
    for (size_t k = 0; k < steps.size(); ++k) registers[output_ + k] = buffer(steps[k].buffer);
    std::array<Gathered, kMaxOperands> gathered{};
    const Operand& out = operands_[output_];

    for (int64_t number = begin; number < end; ++number) {
      const Block block = locate(number);
      for (int k = 0; k < output_; ++k) {
        const Operand& x = operands_[k];
        std::byte* source = x.data + block.offsets[k] * x.size;
        registers[k] = x.copy ? buffer(x.buffer) : source;
        if (x.copy && (gathered[k].source != source || gathered[k].length < block.length)) {
          copy_strided(*x.copy, 0, block.length, x.size, registers[k], source);
          gathered[k] = {source, block.length};
        }
      }
      std::byte* target = out.data ? out.data + block.offsets[output_] * out.size : nullptr;
      registers[output_ + steps.size() - 1] = out.copy || !target ? buffer(out.buffer) : target;
      std::byte* const* result = &registers[output_];
      for (const LoopSequence::Step& step : steps) {
        const auto [a, b, c] = step.operands;
        if (!step.loop(registers[a], registers[b], registers[c], *result++, block.length))
          return &step;
      }
      if (out.copy && target)
        copy_strided(*out.copy, 0, block.length, out.size, target, buffer(out.buffer));
    }
    return nullptr;
  }

 private:
  struct Operand {
    std::byte* data = nullptr;
    int64_t size = 0;
    int buffer = 0;
    std::optional<StridedLoop<2>> copy;  // between a block and its buffer, unless it is dense
  };
  struct Gathered {
    const std::byte* source;
    int64_t length;
  };
  struct Block {
    int64_t length;
    std::array<int64_t, kMaxOperands> offsets;
  };

  void cut(int64_t capacity) {
    cut_axis_ = layout_.rank - 1;
    while (cut_axis_ > 0 && row_length_ * layout_.extents[cut_axis_] * 2 <= capacity) {
      row_length_ *= layout_.extents[cut_axis_--];
    }
    rows_ = capacity / row_length_;
    const int64_t for_whole_vectors = kWidestVector / std::gcd(kWidestVector, row_length_);
    if (rows_ >= for_whole_vectors) rows_ -= rows_ % for_whole_vectors;
    blocks_per_line_ = ceil_div(layout_.extents[cut_axis_], rows_);
    blocks_ = blocks_per_line_;
    for (int axis = 0; axis < cut_axis_; ++axis) blocks_ *= layout_.extents[axis];
  }

  StridedLoop<2> copy_loop(int operand) const {
    Shape shape;
    Strides strides;
    for (int axis = cut_axis_; axis < layout_.rank; ++axis) {
      shape.push_back(axis == cut_axis_ ? rows_ : layout_.extents[axis]);
      strides.push_back(layout_.strides[operand][axis]);
    }
    const Strides dense = row_major_strides(shape);
    return {shape, operand == output_ ? std::array{strides, dense} : std::array{dense, strides}};
  }

  Block locate(int64_t number) const {
    int64_t line = cut_axis_ == 0 ? 0 : number / blocks_per_line_;
    const int64_t row = (number - line * blocks_per_line_) * rows_;
    Block block;
    block.length = std::min(rows_, layout_.extents[cut_axis_] - row) * row_length_;
    for (int k = 0; k <= output_; ++k) block.offsets[k] = row * layout_.strides[k][cut_axis_];
    for (int axis = cut_axis_ - 1; axis >= 0; line /= layout_.extents[axis--]) {
      const int64_t position = line % layout_.extents[axis];
      for (int k = 0; k <= output_; ++k) block.offsets[k] += position * layout_.strides[k][axis];
    }
    return block;
  }

  LoopSequence sequence_;
  Layout layout_;
  int output_;  // its number among the operands
  std::array<Operand, kMaxOperands> operands_;
  int64_t buffer_bytes_ = 0;
  int cut_axis_ = 0;
  int64_t rows_ = 1;  // positions of a whole block on the cut axis
  int64_t row_length_ = 1;
  int64_t blocks_per_line_ = 0;
  int64_t blocks_ = 0;
};

}  // namespace

void evaluate(const Formula& formula, std::span<const ElementView> inputs, const ElementView& out,
              ThreadPool* pool) {
  if (out.shape->count() == 0) return;
  std::array<ElementView, kMaxOperands> operands;
  *std::copy(inputs.begin(), inputs.end(), operands.begin()) = out;
  const Evaluation evaluation(formula, std::span(operands).first(inputs.size() + 1));

  std::atomic<const LoopSequence::Step*> failed = nullptr;
  const auto run = [&](int64_t begin, int64_t end, int /*thread*/) {
    if (const LoopSequence::Step* step = evaluation.run(begin, end)) failed = step;
  };
  if (pool != nullptr && pool->threads() > 1) {
    const int64_t elements = std::max(kShortestTask, kCostPerTask / (formula.cost() + 2));
    pool->for_ranges(evaluation.blocks(), elements / evaluation.block_length(), run);
  } else {
    run(0, evaluation.blocks(), 0);
  }
  if (const LoopSequence::Step* step = failed) {
    if (step->function == Function::kCast) throw invalid("NaN cannot be cast to an integer");
    throw invalid("an integer is divided by zero");
  }
}

}  // namespace nntrainer::kernels
