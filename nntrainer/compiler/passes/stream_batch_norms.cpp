#include "compiler/passes/stream_batch_norms.h"

#include <algorithm>

#include "ops/image/batch_norm_ops.h"
#include "ops/image/convolution_op.h"
#include "ops/image/streamed_convolution.h"

namespace nntrainer {
namespace {

using Pass = kernels::ConvolutionPass;

void extend(std::vector<ValueId>& values, std::span<const ValueId> more) {
  values.insert(values.end(), more.begin(), more.end());
}

/// Matches against a copy of the instructions, so that its edits leave `uses_` true.
class Streamer {
 public:
  explicit Streamer(Schedule& schedule)
      : schedule_(schedule), old_(schedule.instructions), uses_(schedule) {}

  void run() {
    for (int position = 0; position < std::ssize(old_); ++position) {
      if (streams(position, Pass::kForward)) fuse_forward(position);
      if (streams(position, Pass::kWeightGradient)) fuse_backward(position);
    }
  }

 private:
  kernels::ConvolutionShape shape_at(int position) const {
    return old_[position].as<Convolution>()->geometry().bind(schedule_.bindings);
  }

  bool streams(int position, Pass pass) const {
    const auto* op = old_[position].as<Convolution>();
    return op != nullptr && op->pass() == pass && op->tail().plain() && !op->geometry().is_packed &&
           can_stream(shape_at(position));
  }

  /// The first reader of `value` that `suits` and that is still as it was, or kNone.
  template <typename Predicate>
  int find_reader(ValueId value, const Predicate& suits) const {
    for (const int reader : uses_.readers[value]) {
      if (schedule_.instructions[reader].op == old_[reader].op && suits(reader)) return reader;
    }
    return kNone;
  }

  /// The `OpType` that wrote `value`, if it can go because each reader `absorbs` it.
  template <typename OpType, typename Predicate>
  const Instruction* absorbed_writer(ValueId value, const Predicate& absorbs) const {
    const int writer = uses_.writer[value];
    const std::vector<int>& readers = uses_.readers[value];
    const bool goes = writer != kNone && old_[writer].as<OpType>() != nullptr &&
                      !uses_.is_result[value] &&
                      std::all_of(readers.begin(), readers.end(), absorbs);
    return goes ? &old_[writer] : nullptr;
  }

  std::vector<ValueId> x_inputs(ValueId x, StreamedConvolution& settings) const {
    const Instruction* norm = absorbed_writer<Normalize>(x, [&](int reader) {
      return (streams(reader, Pass::kForward) || streams(reader, Pass::kWeightGradient)) &&
             old_[reader].inputs[1] != x;
    });
    if (norm == nullptr || norm->as<Normalize>()->has_residual(norm->inputs.size())) return {x};
    settings.x_clamp = norm->as<Normalize>()->clamp();
    return {norm->inputs.begin(), norm->inputs.begin() + 4};
  }

  /// Makes `fused` compute the outputs of the instruction at `position` in its stead.
  void absorb(Instruction& fused, int position) {
    extend(fused.outputs, old_[position].outputs);
    schedule_.instructions[position].op = nullptr;
  }

  void fuse_forward(int position) {
    const Instruction& convolution = old_[position];
    const int moments = find_reader(convolution.outputs[0], [&](int reader) {
      return old_[reader].as<BatchMoments>() != nullptr;
    });
    StreamedConvolution settings{shape_at(position), {false, moments != kNone}};
    Instruction fused = convolution;
    fused.inputs = x_inputs(convolution.inputs[0], settings);
    if (!settings.x_clamp && moments == kNone) return;
    extend(fused.inputs, std::span(convolution.inputs).subspan(1));
    if (moments != kNone) absorb(fused, moments);
    fused.op = streamed_convolution_op(settings);
    schedule_.instructions[position] = fused;
  }

  /// The input gradient that goes with the weight gradient at `position`. It comes just before it.
  int find_input_gradient(int position) const {
    const std::vector<ValueId>& operands = old_[position].inputs;
    return find_reader(operands[1], [&](int reader) {
      return reader == position - 1 && streams(reader, Pass::kInputGradient) &&
             old_[reader].inputs.size() == 2 && old_[reader].inputs[0] == operands[1] &&
             uses_.writer[operands[0]] < reader &&
             old_[reader].as<Convolution>()->geometry() ==
                 old_[position].as<Convolution>()->geometry();
    });
  }

  /// The sums over dx for the normalisation whose inputs `norm` starts with.
  int find_sums(ValueId dx, const std::vector<ValueId>& norm, const kernels::Clamp& clamp) const {
    const std::vector<ValueId> inputs = {norm[0], norm[1], norm[2], norm[3], dx};
    return find_reader(dx, [&](int reader) {
      const auto* sums = old_[reader].as<NormalizeSums>();
      return sums != nullptr && sums->clamp() == clamp && old_[reader].inputs == inputs;
    });
  }

  void fuse_backward(int position) {
    const int dx = find_input_gradient(position);
    StreamedConvolution settings{shape_at(position), {true, false, true}, dx != kNone};
    Instruction fused = old_[position];
    const ValueId dy = fused.inputs[1];
    const Instruction* gradient = absorbed_writer<NormalizeGradient>(
        dy, [&](int reader) { return reader == position || reader == dx; });
    fused.inputs = x_inputs(fused.inputs[0], settings);
    if (gradient != nullptr) settings.dy_clamp = gradient->as<NormalizeGradient>()->clamp();
    if (!settings.x_clamp && !settings.dy_clamp) return;
    extend(fused.inputs, gradient != nullptr ? gradient->inputs : std::vector{dy});
    if (dx != kNone) {
      fused.inputs.push_back(old_[dx].inputs[1]);
      absorb(fused, dx);
      const int sums = settings.x_clamp
                           ? find_sums(old_[dx].outputs[0], fused.inputs, *settings.x_clamp)
                           : kNone;
      settings.work.statistics = sums != kNone;
      if (sums != kNone) absorb(fused, sums);
    }
    fused.op = streamed_convolution_op(settings);
    schedule_.instructions[position] = fused;
  }

  Schedule& schedule_;
  const std::vector<Instruction> old_;
  const Uses uses_;
};

}  // namespace

void stream_batch_norms(Schedule& schedule) { Streamer(schedule).run(); }

}  // namespace nntrainer
