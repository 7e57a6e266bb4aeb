#include "kernels/sequence/recurrent_gates.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sequence/recurrent_gates.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nntrainer::kernels::HWY_NAMESPACE {
namespace {

constexpr int kInput = 0, kForget = 1, kCandidate = 2, kOutput = 3;
constexpr int kReset = 0, kUpdate = 1;

/// One vector of a tile.
struct Cursor {
  float* gates;
  int64_t units;
  int64_t offset;  // into the operands that have one column for each unit
  int64_t lanes;

  HWY_INLINE Vec gate(int index) const { return load(gates + index * units, lanes); }
  HWY_INLINE void set_gate(int index, Vec v) const { store(v, gates + index * units, lanes); }
  HWY_INLINE Vec get(const float* operand) const { return load(operand + offset, lanes); }
  HWY_INLINE void set(float* operand, Vec v) const { store(v, operand + offset, lanes); }
};

template <typename Body>
HWY_INLINE void for_tile(const CellTile& t, const Body& body) {
  const int64_t units = t.units;
  for (int64_t row = 0; row < t.rows; ++row) {
    float* gates = t.gates + row * t.gate_stride;
    for_vectors(t.width, [&](int64_t i, int64_t lanes)
                             HWY_ATTR { body(Cursor{gates + i, units, row * units + i, lanes}); });
  }
}

/// A pass of its own keeps the chains of dependent instructions short and the constants in
/// registers.
HWY_NOINLINE HWY_FLATTEN void squash(Squash kind, const CellTile& t, const float* x, float* y,
                                     int64_t stride) {
  const auto apply = [&](auto function) HWY_ATTR {
    for (int64_t row = 0; row < t.rows; ++row, x += stride, y += stride) {
      for_vectors(t.width, [=](int64_t i, int64_t lanes)
                               HWY_ATTR { store(function(load(x + i, lanes)), y + i, lanes); });
    }
  };
  if (kind == Squash::kTanh) return apply([](Vec v) HWY_ATTR { return tanh(v); });
  if (kind == Squash::kSigmoid) return apply([](Vec v) HWY_ATTR { return sigmoid(v); });
  apply([](Vec v) HWY_ATTR { return relu(v); });
}

void squash_gate(Squash kind, const CellTile& t, int index) {
  float* gate = t.gates + index * t.units;
  squash(kind, t, gate, gate, t.gate_stride);
}

/// The gradient for the input of an activation that gave `y`.
HWY_INLINE Vec through(Squash kind, Vec y, Vec dy) {
  if (kind == Squash::kTanh) return dy * hn::NegMulAdd(y, y, splat(1));
  if (kind == Squash::kSigmoid) return dy * hn::NegMulAdd(y, y, y);
  return hn::IfThenElseZero(y > splat(0), dy);
}

HWY_INLINE Vec masked(const CellTile& t, const Cursor& at, Vec v) {
  return t.mask != nullptr ? v * at.get(t.mask) : v;
}

/// The gradient for the new state before its mask.
HWY_INLINE Vec state_gradient(const CellTile& t, const Cursor& at) {
  return masked(t, at, t.dy != nullptr ? at.get(t.dh) + at.get(t.dy) : at.get(t.dh));
}

HWY_FLATTEN void rnn_forward(const CellTile& t) {
  squash_gate(t.state_squash, t, 0);
  for_tile(t, [t](Cursor at) HWY_ATTR { at.set(t.hidden, masked(t, at, at.gate(0))); });
}

HWY_FLATTEN void rnn_backward(const CellTile& t) {
  for_tile(t, [t](Cursor at) HWY_ATTR {
    at.set_gate(0, through(t.state_squash, at.gate(0), state_gradient(t, at)));
    at.set(t.dh, splat(0));
  });
}

HWY_FLATTEN void lstm_forward(const CellTile& t) {
  for (const int gate : {kInput, kForget, kOutput}) squash_gate(t.gate_squash, t, gate);
  squash_gate(t.state_squash, t, kCandidate);
  for_tile(t, [t](Cursor at) HWY_ATTR {
    at.set(t.memory, hn::MulAdd(at.gate(kForget), at.get(t.previous_memory),
                                at.gate(kInput) * at.gate(kCandidate)));
  });
  squash(t.state_squash, t, t.memory, t.hidden, t.units);
  for_tile(t, [t](Cursor at) HWY_ATTR {
    at.set(t.hidden, masked(t, at, at.gate(kOutput) * at.get(t.hidden)));
  });
}

HWY_FLATTEN void lstm_backward(const CellTile& t) {
  squash(t.state_squash, t, t.memory, t.spare, t.units);
  for_tile(t, [t](Cursor at) HWY_ATTR {
    const Vec input = at.gate(kInput);
    const Vec forget = at.gate(kForget);
    const Vec candidate = at.gate(kCandidate);
    const Vec output = at.gate(kOutput);
    const Vec squashed = at.get(t.spare);
    const Vec dh = state_gradient(t, at);
    const Vec dc = at.get(t.dc) + through(t.state_squash, squashed, dh * output);
    const Vec dforget = dc * at.get(t.previous_memory);
    at.set_gate(kInput, through(t.gate_squash, input, dc * candidate));
    at.set_gate(kForget, through(t.gate_squash, forget, dforget));
    at.set_gate(kCandidate, through(t.state_squash, candidate, dc * input));
    at.set_gate(kOutput, through(t.gate_squash, output, dh * squashed));
    at.set(t.dc, dc * forget);
    at.set(t.dh, splat(0));
  });
}

/// The second half of both GRUs: from the candidate's sum to the new state.
HWY_FLATTEN void blend_forward(const CellTile& t) {
  squash_gate(t.state_squash, t, kCandidate);
  for_tile(t, [t](Cursor at) HWY_ATTR {
    const Vec update = at.gate(kUpdate);
    const Vec fresh = (splat(1) - update) * at.gate(kCandidate);
    at.set(t.hidden, masked(t, at, hn::MulAdd(update, at.get(t.previous_hidden), fresh)));
  });
}

HWY_FLATTEN void blend_backward(const CellTile& t) {
  for_tile(t, [t](Cursor at) HWY_ATTR {
    const Vec update = at.gate(kUpdate);
    const Vec candidate = at.gate(kCandidate);
    const Vec dh = state_gradient(t, at);
    const Vec dupdate = dh * (at.get(t.previous_hidden) - candidate);
    at.set_gate(kUpdate, through(t.gate_squash, update, dupdate));
    at.set_gate(kCandidate, through(t.state_squash, candidate, dh * (splat(1) - update)));
    at.set(t.dh, dh * update);
  });
}

HWY_FLATTEN void gru_forward(const CellTile& t) {
  for (const int gate : {kReset, kUpdate}) squash_gate(t.gate_squash, t, gate);
  for_tile(t, [t](Cursor at) HWY_ATTR {
    at.set_gate(kCandidate, hn::MulAdd(at.gate(kReset), at.get(t.memory), at.gate(kCandidate)));
  });
  blend_forward(t);
}

HWY_FLATTEN void gru_backward(const CellTile& t) {
  blend_backward(t);
  for_tile(t, [t](Cursor at) HWY_ATTR {
    const Vec reset = at.gate(kReset);
    const Vec dcandidate = at.gate(kCandidate);
    at.set_gate(kReset, through(t.gate_squash, reset, dcandidate * at.get(t.memory)));
    at.set(t.memory, dcandidate * reset);
  });
}

HWY_FLATTEN void reset_forward(const CellTile& t) {
  for (const int gate : {kReset, kUpdate}) squash_gate(t.gate_squash, t, gate);
  for_tile(t, [t](Cursor at)
                  HWY_ATTR { at.set(t.memory, at.gate(kReset) * at.get(t.previous_hidden)); });
}

/// `spare` holds the gradient of the reset state.
HWY_FLATTEN void reset_backward(const CellTile& t) {
  for_tile(t, [t](Cursor at) HWY_ATTR {
    const Vec reset = at.gate(kReset);
    const Vec dreset_state = at.get(t.spare);
    at.set_gate(kReset, through(t.gate_squash, reset, dreset_state * at.get(t.previous_hidden)));
    at.set(t.dh, hn::MulAdd(dreset_state, reset, at.get(t.dh)));
  });
}

}  // namespace

CellStages target_stages(Cell cell) {
  if (cell == Cell::kRnn) return {1, {rnn_forward}, {rnn_backward}};
  if (cell == Cell::kLstm) return {1, {lstm_forward}, {lstm_backward}};
  if (cell == Cell::kGru) return {1, {gru_forward}, {gru_backward}};
  return {2, {reset_forward, blend_forward}, {blend_backward, reset_backward}};
}

}  // namespace nntrainer::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nntrainer::kernels {

HWY_EXPORT(target_stages);

CellStages cell_stages(Cell cell) { return HWY_DYNAMIC_DISPATCH(target_stages)(cell); }

}  // namespace nntrainer::kernels
#endif
