#include "precision/bf16.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/text.h"
#include "kernels/bf16/product.h"
#include "kernels/bf16/unfolded.h"
#include "ops/elementwise/elementwise_op.h"
#include "ops/image/convolution_op.h"

namespace nntrainer {
namespace {

using kernels::Function;

/// Smaller values are statistics and the like, which need their digits and take no room.
constexpr int64_t kSmallestHalvedBytes = 64 << 10;

/// A convolution that runs in bf16 at those extents where that is faster.
class Bf16Convolution final : public Op {
 public:
  explicit Bf16Convolution(Convolution plain)
      : plain_(std::move(plain)), name_(cat(plain_.name(), "_bf16")) {}

  static bool suits(const Convolution& op, const Bindings& bindings) {
    const ConvolutionTail& tail = op.tail();
    const bool only_adds = !tail.bias && !tail.scale && !tail.clamp.active();
    return (op.pass() == Convolution::Pass::kForward || only_adds) &&
           kernels::suits_unfolding(op.pass(), op.geometry().bind(bindings));
  }

  std::string_view name() const override { return name_; }
  bool can_overwrite(int input, int output) const override {
    return plain_.can_overwrite(input, output);
  }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    return plain_.infer(inputs);
  }

  Kernel prepare(const Signature& signature) const override {
    if (!suits(plain_, signature.bindings)) return plain_.prepare(signature);
    const kernels::ConvolutionShape shape = plain_.geometry().bind(signature.bindings);
    return plain_.call(kernels::unfolded_convolution(plain_.pass(), shape), shape);
  }

 private:
  Convolution plain_;
  std::string name_;
};

/// Whether an operand's rounding changes the result by about as much. Indices and equalities, as in
/// the gradient of a maximum, do not survive it, and an exponent magnifies it.
bool tolerates_rounding(const Instruction& instruction, const Kernel& kernel) {
  const auto* op = instruction.as<Elementwise>();
  if (op == nullptr) return kernel.flops > 0;
  return std::ranges::none_of(op->formula().terms(), [](const kernels::Formula::Term& term) {
    using enum Function;
    return std::ranges::count(std::array{kCast, kEqual, kFloor, kExp, kPow, kSin, kCos, kTan},
                              term.function) > 0;
  });
}

/// Rounds each saved value after its last forward reader, and widens it for its first backward one.
class Halving {
 public:
  explicit Halving(Plan& draft)
      : schedule_(draft.schedule), uses_(schedule_), saved_(schedule_.values.size()) {
    const std::vector<Instruction>& all = schedule_.instructions;
    while (forward_end_ < std::ssize(all) && all[forward_end_].origin.phase == Phase::kForward)
      ++forward_end_;
    for (int position = 0; position < std::ssize(all); ++position) {
      if (all[position].view) continue;
      for (const ValueId x : all[position].inputs) {
        Saved& saved = saved_[uses_.root[x]];
        if (position < forward_end_) saved.last_forward = position;
        saved.is_read_back |= position >= forward_end_;
        saved.needs_digits |= position >= forward_end_ &&
                              !tolerates_rounding(all[position], draft.steps[position].kernel);
      }
    }
    for (const ValueId id : schedule_.results()) saved_[uses_.root[id]].needs_digits = true;
  }

  void run() {
    const std::vector<Instruction> old = std::exchange(schedule_.instructions, {});
    for (int position = 0; position < std::ssize(old); ++position) {
      Instruction instruction = old[position];
      if (position >= forward_end_) {
        if (instruction.view && saved_[uses_.root[instruction.inputs[0]]].half != kNone) continue;
        for (ValueId& x : instruction.inputs) x = restored(x, instruction.origin);
      }
      schedule_.instructions.push_back(instruction);
      // The backward pass starts with what the loss has just made.
      if (position >= forward_end_ || instruction.view ||
          instruction.origin.layer == old[forward_end_ - 1].origin.layer)
        continue;
      for (const std::vector<ValueId>& operands : {instruction.inputs, instruction.outputs}) {
        for (const ValueId id : operands) halve(uses_.root[id], position, instruction.origin);
      }
    }
  }

 private:
  struct Saved {
    int last_forward = kNone;
    bool is_read_back = false;
    bool needs_digits = false;
    ValueId half = kNone;
  };

  /// Into a value of the extents of `like`.
  ValueId convert(ValueId x, DType dtype, ValueId like, const Origin& origin) {
    const DType from = schedule_.values[x].type.dtype;
    const ValueId y = schedule_.add_value({dtype, schedule_.values[like].type.shape},
                                          schedule_.values[like].dims);
    const kernels::Formula formula(Function::kCast, std::span(&from, 1), dtype);
    schedule_.instructions.push_back(
        {std::make_shared<const Elementwise>(formula), {x}, {y}, origin});
    return y;
  }

  void halve(ValueId root, int position, const Origin& origin) {
    Saved& saved = saved_[root];
    const ScheduledValue& value = schedule_.values[root];
    if (saved.half == kNone && saved.is_read_back && !saved.needs_digits &&
        position == std::max(saved.last_forward, uses_.writer[root]) &&
        value.home == Home::kArena && value.type.dtype == DType::kF32 &&
        value.type.bytes() >= kSmallestHalvedBytes) {
      saved.half = convert(root, DType::kBF16, root, origin);
    }
  }

  ValueId restored(ValueId x, const Origin& origin) {
    const ValueId root = uses_.root[x];
    if (saved_[root].half == kNone) return x;
    const auto [whole, is_new] = wide_.try_emplace(root);
    if (is_new) whole->second = convert(saved_[root].half, DType::kF32, root, origin);
    return x == root ? whole->second : schedule_.add_view(whole->second, x, origin);
  }

  Schedule& schedule_;
  const Uses uses_;
  std::vector<Saved> saved_;  // by root
  std::map<ValueId, ValueId> wide_;
  int forward_end_ = 0;
};

void revise(Plan& draft) {
  kernels::bf16_steps();  // choosing a tile allocates, which no run may
  for (Instruction& instruction : draft.schedule.instructions) {
    const auto* op = instruction.as<Convolution>();
    if (op != nullptr && Bf16Convolution::suits(*op, draft.schedule.bindings))
      instruction.op = std::make_shared<const Bf16Convolution>(*op);
  }
  Halving(draft).run();
}

}  // namespace

const MixedPrecision kBf16{&kernels::kBf16Products, revise};

}  // namespace nntrainer
