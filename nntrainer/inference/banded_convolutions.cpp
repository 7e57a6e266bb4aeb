#include "inference/banded_convolutions.h"

#include <algorithm>
#include <cstring>

#include "kernels/convolution/depthwise/depthwise.h"
#include "kernels/convolution/direct/convolution_direct.h"
#include "ops/image/convolution_op.h"
#include "ops/window.h"

namespace nntrainer {
namespace {

constexpr int64_t kCachedFloats = 1 << 17;
constexpr int64_t kBandFloats = 1 << 15;

/// A thread's scratch holds a band of the wide image, and then what the two kernels need.
class Bands {
 public:
  Bands(const kernels::ConvolutionShape& pointwise, const kernels::ConvolutionShape& depthwise)
      : first_(pointwise), second_(depthwise) {
    for (int64_t rows = 1; rows <= height_; ++rows) {
      const kernels::ConvolutionShape shape{
          {1, rows, first_.width, first_.channels, {}}, first_.filters, first_.groups};
      by_rows_.push_back(kernels::direct_sweep({shape, false}, kCachedFloats));
    }
  }

  kernels::ScratchSize scratch() const {
    return {0, band_bytes_ + std::max(by_rows_.back().scratch.per_thread,
                                      kernels::depthwise_scratch(second_))};
  }

  /// Cutting the rows changes no bits, so the thread count may decide.
  void run(const kernels::ConvolutionOperands& first, const kernels::ConvolutionOperands& second,
           const kernels::Workspace& workspace) const {
    const int64_t pieces = ceil_div(workspace.pool.threads(), second_.batch);
    workspace.pool.for_each(second_.batch * pieces, [&](int64_t task, int thread) {
      sweep(first, second, task / pieces,
            kernels::piece_of(second_.out_height(), pieces, task % pieces),
            workspace.local<std::byte>(thread));
    });
  }

 private:
  void sweep(const kernels::ConvolutionOperands& first, const kernels::ConvolutionOperands& second,
             int64_t image, kernels::Interval rows, std::byte* scratch) const {
    ThreadPool alone(1);
    auto* wide = reinterpret_cast<float*>(scratch);
    scratch += band_bytes_;
    kernels::Interval held{};
    for (int64_t row = rows.begin; row < rows.end; row += rows_) {
      const auto [shape, top] = kernels::Band(second_, {row, std::min(rows.end, row + rows_)});
      const int64_t kept = std::clamp<int64_t>(held.end - top, 0, shape.height);
      if (kept > 0)
        std::memmove(wide, wide + (top - held.begin) * row_floats_,
                     kernels::float_bytes(kept * row_floats_));
      held = {top, top + shape.height};
      if (kept < shape.height) {
        const float* x =
            first.first + (image * first_.height + top + kept) * first_.width * first_.channels;
        by_rows_[shape.height - kept - 1].run(
            {x, first.second, wide + kept * row_floats_, first.epilogue, true},
            {alone, nullptr, scratch});
      }
      const int64_t offset =
          (image * second_.out_height() + row) * second_.out_width() * second_.filters;
      kernels::depthwise(
          shape, {wide, second.second, second.result + offset, second.epilogue.from(offset, 0)},
          scratch);
    }
  }

  kernels::ConvolutionShape first_, second_;
  int64_t row_floats_ = second_.width * second_.channels;
  int64_t rows_ =
      ceil_div(kBandFloats, row_floats_* second_.window.rows.stride);  // of the result, in a band
  int64_t height_ = kernels::Band::most_height(second_, rows_);
  int64_t band_bytes_ = round_up(kernels::float_bytes(height_ * row_floats_), kAlignment);
  std::vector<kernels::ConvolutionKernel> by_rows_;
};

/// Inputs: those of the first convolution, and then the second's but for its x.
class BandedConvolutions final : public Op {
 public:
  BandedConvolutions(Convolution first, Convolution second)
      : first_(std::move(first)), second_(std::move(second)) {}

  std::string_view name() const override { return "pointwise_depthwise"; }
  std::vector<Type> infer(std::span<const Type> /*inputs*/) const override {
    return {{DType::kF32, second_.geometry().y}};
  }

  Kernel prepare(const Signature& signature) const override {
    const kernels::ConvolutionShape first = first_.geometry().bind(signature.bindings);
    const kernels::ConvolutionShape second = second_.geometry().bind(signature.bindings);
    const auto bands = std::make_shared<const Bands>(first, second);
    const auto run = [this, bands](const Call& call) {
      const int weight = first_.tail().addend_input();
      bands->run({call.in(0), call.in(1), nullptr, first_.tail().epilogue(call)},
                 {nullptr, call.in(weight), call.out(), second_.tail().epilogue(call, weight - 1)},
                 call.workspace);
    };
    return {run, bands->scratch(),
            2 * (first.out_pixels() * first.weights() + second.out_pixels() * second.weights())};
  }

 private:
  Convolution first_, second_;
};

const Convolution* forward_convolution(const Instruction& instruction) {
  const auto* op = instruction.as<Convolution>();
  return op != nullptr && op->pass() == Convolution::Pass::kForward ? op : nullptr;
}

}  // namespace

void join_in_bands(Schedule& schedule) {
  const Uses uses(schedule);
  for (Instruction& instruction : schedule.instructions) {
    const Convolution* second = forward_convolution(instruction);
    if (second == nullptr) continue;
    const ValueId wide = instruction.inputs[0];
    if (uses.writer[wide] == kNone || uses.readers[wide].size() != 1 || uses.is_result[wide])
      continue;
    const Instruction& source = schedule.instructions[uses.writer[wide]];
    const Convolution* first = forward_convolution(source);
    const kernels::ConvolutionShape shape = second->geometry().bind(schedule.bindings);
    if (first == nullptr || !first->geometry().is_packed || first->geometry().window != Window{} ||
        first->tail().addend || !is_depthwise(shape) || shape.width == 1 ||
        shape.height * shape.width * shape.channels <= kCachedFloats) {
      continue;
    }
    std::vector<ValueId> inputs = source.inputs;
    inputs.insert(inputs.end(), instruction.inputs.begin() + 1, instruction.inputs.end());
    instruction.op = std::make_shared<const BandedConvolutions>(*first, *second);
    instruction.inputs = std::move(inputs);
  }
  remove_dead_instructions(schedule);
}

}  // namespace nntrainer
