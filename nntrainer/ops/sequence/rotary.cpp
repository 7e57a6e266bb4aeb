#include "ops/rotary.h"

#include <cmath>

#include "graph/leaf.h"
#include "kernels/sequence/rotary.h"
#include "ops/elementwise.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

constexpr int64_t kElementsPerTask = 16384;

/// Inputs: x, and the cosines and sines as [T, pairs].
class Rotate final : public Op {
 public:
  explicit Rotate(float direction) : direction_(direction) {}
  std::string_view name() const override { return "rotate"; }
  std::string attributes() const override { return cat(direction_); }
  bool can_overwrite(int input, int /*output*/) const override { return input == 0; }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    require_float32(name(), inputs);
    return {inputs[0]};
  }
  Values gradient(const Backward& b) const override {
    if (b.wanted[1]) throw invalid("no gradient passes through rotary positions");
    return emit<Rotate>({b.dy(), b.x(1), b.x(2)}, -direction_).outputs();
  }
  Kernel prepare(const Signature& signature) const override {
    const int64_t count = signature.out().count();
    const int64_t width = signature.out()[-1];
    const int64_t length = signature.in(1)[0];
    const int64_t pairs = signature.in(1)[1];
    const auto run = [=, this](const Call& call) {
      const float* x = call.in(0);
      const float* cosines = call.in(1);
      const float* sines = call.in(2);
      float* y = call.out();
      call.workspace.pool.for_ranges(
          count / width, ceil_div(kElementsPerTask, width), [&](int64_t row, int64_t end, int) {
            for (; row < end; ++row) {
              const int64_t angles = row % length * pairs;
              kernels::rotate(x + row * width, cosines + angles, sines + angles, direction_,
                              width / (2 * pairs), pairs, y + row * width);
            }
          });
    };
    return {run, {}, 3 * count};
  }

 private:
  float direction_;
};

/// In pieces that the graph compares by their bytes, so that all layers share one table of angles.
Value shared_row(Graph& graph, const std::vector<float>& numbers) {
  constexpr int64_t kPiece = 16;
  Values pieces;
  for (int64_t first = 0; first < std::ssize(numbers); first += kPiece) {
    const Tensor piece = Tensor::uninitialized({std::min(kPiece, std::ssize(numbers) - first)});
    std::copy_n(numbers.data() + first, piece.count(), piece.data());
    pieces.push_back(constant(graph, piece));
  }
  return concat(pieces, 0);
}

}  // namespace

std::vector<float> rotary_frequencies(int64_t head_width, double base) {
  if (head_width % 2 != 0)
    throw invalid("rotary positions need an even width of a head, not ", head_width);
  // In float32, as the models were trained.
  std::vector<float> frequencies(head_width / 2);
  for (size_t i = 0; i < frequencies.size(); ++i) {
    frequencies[i] = 1 / std::pow(static_cast<float>(base),
                                  static_cast<float>(2 * i) / static_cast<float>(head_width));
  }
  return frequencies;
}

Value rotary(Value x, Value positions, const std::vector<float>& frequencies) {
  const int64_t pairs = std::ssize(frequencies);
  if (pairs == 0 || x.rank() < 2 || positions.dims() != Dims{x.dim(-2)} ||
      x.dim(-1) / (2 * pairs) * (2 * pairs) != x.dim(-1)) {
    throw invalid("rotary got ", x.dims(), " and the positions ", positions.dims(),
                  " for heads of ", 2 * pairs, " columns");
  }
  const Value angles =
      reshape(cast(positions, DType::kF32), {x.dim(-2), 1}) * shared_row(x.graph(), frequencies);
  if (x.graph().simplifies()) return emit<Rotate>({x, cos(angles), sin(angles)}, 1.0F).output();
  const Value heads =
      reshape(x, joined(leading(x.dims(), 1), {x.dim(-1) / (2 * pairs), 2 * pairs}));
  const Value first = slice(heads, -1, 0, pairs);
  const Value second = slice(heads, -1, pairs, pairs);
  const Value each = reshape(angles, {x.dim(-2), 1, pairs});
  return reshape(
      concat({first * cos(each) - second * sin(each), second * cos(each) + first * sin(each)}, -1),
      x.dims());
}

}  // namespace nntrainer
