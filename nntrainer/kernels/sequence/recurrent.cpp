#include "kernels/sequence/recurrent.h"

#include <algorithm>

#include "base/shape.h"
#include "kernels/matrix/gemm_tiles.h"
#include "kernels/sequence/recurrent_gates.h"

namespace nntrainer::kernels {
namespace {

/// Units are taken in blocks, so that a tile's gates are still in the first-level cache when they
/// are activated.
constexpr int64_t kBlockUnits = kWidestPanel;
constexpr int64_t kMostGroupSamples = 48;
constexpr int kGruCandidate = 2;

int64_t block_count(const Recurrence& r) { return ceil_div(r.units, kBlockUnits); }
int64_t gate_columns(const Recurrence& r) { return gate_count(r.cell) * r.units; }
int64_t state_floats(const Recurrence& r) { return r.samples * r.units; }
/// Where the step that comes `step`-th lies in the sequences.
int64_t position(const Recurrence& r, int64_t step) {
  return r.reverse ? r.steps - 1 - step : step;
}

/// Some samples and one block of units.
struct Tile {
  int64_t sample, samples;
  int64_t block;
};

/// Whether each step should be shared out by units. Threads that take samples instead never wait
/// for each other, but each of them reads all the weights at every step.
bool shares_units(const Recurrence& r, int threads) {
  constexpr int64_t kCachedWeights = 1 << 17;
  constexpr int64_t kWeightsWorthWaitingFor = 1 << 16;
  constexpr int64_t kSamplesThatHideMisses = 12;
  const int64_t weights = r.units * gate_columns(r);
  if (r.samples < threads) return weights >= kWeightsWorthWaitingFor;
  return weights > kCachedWeights && r.samples < kSamplesThatHideMisses * threads;
}

/// Calls `body(step, stage, tile)` so that each call comes after those for earlier steps and stages
/// of the same samples. Cutting a product changes no bits, so the thread count may decide how.
template <typename Body>
void sweep(const Recurrence& r, int stages, ThreadPool& pool, const Body& body) {
  const int64_t blocks = block_count(r);
  const auto for_stages = [&](const auto& visit) {
    for (int64_t step = 0; step < r.steps; ++step) {
      for (int stage = 0; stage < stages; ++stage) visit(step, stage);
    }
  };
  if (shares_units(r, pool.threads())) {
    return for_stages([&](int64_t step, int stage) {
      pool.for_each(blocks, [&](int64_t block, int) { body(step, stage, {0, r.samples, block}); });
    });
  }
  const int64_t groups =
      std::min(r.samples, round_up(ceil_div(r.samples, kMostGroupSamples), pool.threads()));
  pool.for_each(groups, [&](int64_t group, int /*thread*/) {
    const int64_t first = r.samples * group / groups;
    const int64_t samples = r.samples * (group + 1) / groups - first;
    for_stages([&](int64_t step, int stage) {
      for (int64_t block = 0; block < blocks; ++block) body(step, stage, {first, samples, block});
    });
  });
}

/// What both passes share: the weight, packed once for each gate and block of units, and the place
/// of each tile in the operands. The shared scratch holds the weight and then some states.
class Pass {
 public:
  static ScratchSize scratch(const Recurrence& r, int states) {
    return {float_bytes(gate_count(r.cell) * gate_floats(r) + states * state_floats(r))};
  }

  Pass(const Recurrence& r, const RecurrentOperands& x, bool transposed, const Workspace& workspace)
      : r_(r), x_(x), memory_(workspace.shared()) {
    std::fill_n(state(0), state_floats(r), 0.0F);
    workspace.pool.for_each(block_count(r), [&](int64_t block, int /*thread*/) {
      for (int gate = 0; gate < gate_count(r.cell); ++gate) {
        const MatrixView square{x.weight + gate * r.units, gate_columns(r), 1};
        pack((transposed ? square.transposed() : square).from(0, block * kBlockUnits), r.units,
             width(block), packed(gate, block), r.narrow);
      }
    });
  }

  /// State 0 is all zeros.
  float* state(int index) const {
    return memory_ + gate_count(r_.cell) * gate_floats(r_) + index * state_floats(r_);
  }
  int64_t offset(const Tile& tile) const { return tile.sample * r_.units + unit(tile); }
  int64_t offset(int64_t step, const Tile& tile) const {
    return position(r_, step) * state_floats(r_) + offset(tile);
  }

  /// The whole rows of a tile's samples at one step.
  MatrixView state_rows(const float* sequence, int64_t step, const Tile& tile) const {
    if (step < 0) return {state(0), r_.units, 1};
    return {sequence + offset(step, tile) - unit(tile), r_.units, 1};
  }
  MatrixView gate_rows(int gate, int64_t step, const Tile& tile) const {
    return {gates(step, tile) + gate * r_.units, gate_columns(r_), 1};
  }

  CellTile cell_tile(int64_t step, const Tile& tile) const {
    const auto now = [&](auto* sequence) {
      return sequence != nullptr ? sequence + offset(step, tile) : nullptr;
    };
    const auto before = [&](const float* sequence) {
      return step > 0 && sequence != nullptr ? sequence + offset(step - 1, tile) : state(0);
    };
    return {r_.state_squash,
            r_.gate_squash,
            tile.samples,
            width(tile.block),
            r_.units,
            gate_columns(r_),
            gates(step, tile) + unit(tile),
            now(x_.hidden),
            now(x_.memory),
            before(x_.hidden),
            before(x_.memory),
            now(x_.mask)};
  }

  /// The product of `rows` and the part of the weight for the tile's units, added to `sums`.
  Gemm product(const MatrixView& rows, const Tile& tile, float* sums, int64_t stride) const {
    const int64_t depth = rows.data == state(0) ? 0 : r_.units;
    return {tile.samples, width(tile.block), depth, rows, {}, sums, stride, true};
  }

  /// Runs `product` with one gate's weight. Meanwhile it fetches a share of the tile's rows of
  /// gates at `next_step`: the elementwise passes are too short to hide their own cache misses.
  void multiply(const Gemm& product, int gate, const Tile& tile, int64_t next_step) const {
    const float* next = gates(std::min(next_step, r_.steps - 1), tile);
    if (r_.narrow != nullptr) {
      const int64_t share = tile.samples * r_.units;
      return gemm_packed(product.in(r_.narrow), packed(gate, tile.block),
                         std::span(next + gate * share + unit(tile) * tile.samples,
                                   width(tile.block) * tile.samples));
    }
    tiles_.multiply(product,
                    {packed(gate, tile.block), tiles_.panel_width, tiles_.panel_width * r_.units},
                    {{next + gate * tile.samples * r_.units, r_.units, 1}});
  }

 private:
  static int64_t gate_floats(const Recurrence& r) {
    return packed_floats(r.units, r.units, r.narrow);
  }
  static int64_t unit(const Tile& tile) { return tile.block * kBlockUnits; }
  int64_t width(int64_t block) const {
    return std::min(kBlockUnits, r_.units - block * kBlockUnits);
  }
  float* packed(int gate, int64_t block) const {
    return memory_ + gate * gate_floats_ + block * block_floats_;
  }
  float* gates(int64_t step, const Tile& tile) const {
    return x_.gates + (position(r_, step) * r_.samples + tile.sample) * gate_columns(r_);
  }

  const Recurrence& r_;
  const RecurrentOperands& x_;
  float* memory_;
  const GemmTiles& tiles_ = gemm_tiles();
  int64_t gate_floats_ = gate_floats(r_);
  int64_t block_floats_ = packed_floats(r_.units, kBlockUnits, r_.narrow);
};

/// The gates whose sums are just the input's share plus the state times the weight.
int plain_gates(Cell cell) { return gate_count(cell) == 3 ? kGruCandidate : gate_count(cell); }

/// The gradient for the weight is each step's state times the next step's gate gradients.
void find_weight_gradient(const Recurrence& r, const RecurrentOperands& x, float* dweight,
                          const Workspace& workspace) {
  const int64_t columns = gate_columns(r);
  const int64_t plain = plain_gates(r.cell) * r.units;
  const int64_t earlier = r.reverse ? r.samples : 0;
  const int64_t later = r.reverse ? 0 : r.samples;
  const auto states = [&](const float* sequence, int64_t row) {
    return MatrixView{sequence + row * r.units, r.units, 1};
  };
  const auto multiply = [&](const MatrixView& a, const MatrixView& b, int64_t first, int64_t n) {
    gemm(
        Gemm{r.units, n, (r.steps - 1) * r.samples, a.transposed(), b, dweight + first, columns}.in(
            r.narrow),
        workspace);
  };
  const MatrixView dgates{x.gates + later * columns, columns, 1};
  multiply(states(x.hidden, earlier), dgates, 0, plain);
  if (r.cell == Cell::kGru)
    multiply(states(x.hidden, earlier), states(x.memory, later), plain, r.units);
  if (r.cell == Cell::kGruResetBefore)
    multiply(states(x.memory, later), dgates.from(0, plain), plain, r.units);
}

}  // namespace

ScratchSize recurrent_scratch(const Recurrence& r) { return Pass::scratch(r, 1); }

void recurrent(const Recurrence& r, const RecurrentOperands& x, const float* candidate_bias,
               float* last, const Workspace& workspace) {
  const Pass pass(r, x, false, workspace);
  const CellStages stages = cell_stages(r.cell);
  sweep(r, stages.count, workspace.pool, [&](int64_t step, int stage, const Tile& tile) {
    const CellTile cell = pass.cell_tile(step, tile);
    const int first = stage == 0 ? 0 : kGruCandidate;
    const int end = stage + 1 < stages.count ? kGruCandidate : gate_count(r.cell);
    const MatrixView rows = stage == 0 ? pass.state_rows(x.hidden, step - 1, tile)
                                       : pass.state_rows(x.memory, step, tile);
    for (int gate = first; gate < end; ++gate) {
      Gemm product = pass.product(rows, tile, cell.gates + gate * r.units, cell.gate_stride);
      if (r.cell == Cell::kGru && gate == kGruCandidate) {
        product = pass.product(rows, tile, cell.memory, r.units);
        product.accumulate = false;
        product.bias = candidate_bias + tile.block * kBlockUnits;
      }
      pass.multiply(product, gate, tile, step + 1);
    }
    stages.forward[stage](cell);
  });
  std::copy_n(x.hidden + position(r, r.steps - 1) * state_floats(r), state_floats(r), last);
}

ScratchSize recurrent_gradient_scratch(const Recurrence& r) {
  return {
      Pass::scratch(r, 4).shared,
      float_bytes(gemm_scratch_floats(r.units, gate_columns(r), r.steps * r.samples, r.narrow))};
}

void recurrent_gradient(const Recurrence& r, const RecurrentOperands& x,
                        const RecurrentGradients& d, const Workspace& workspace) {
  const Pass pass(r, x, true, workspace);
  const CellStages stages = cell_stages(r.cell);
  float* dh = pass.state(1);
  float* dc = pass.state(2);
  float* spare = pass.state(3);
  std::copy_n(d.last != nullptr ? d.last : pass.state(0), state_floats(r), dh);
  std::fill_n(dc, state_floats(r), 0.0F);
  sweep(r, stages.count, workspace.pool, [&](int64_t done, int stage, const Tile& tile) {
    const int64_t step = r.steps - 1 - done;
    CellTile cell = pass.cell_tile(step, tile);
    cell.dy = d.hidden != nullptr ? d.hidden + pass.offset(step, tile) : nullptr;
    cell.dh = dh + pass.offset(tile);
    cell.dc = dc + pass.offset(tile);
    cell.spare = spare + pass.offset(tile);
    if (stage == 1) {
      Gemm product =
          pass.product(pass.gate_rows(kGruCandidate, step, tile), tile, cell.spare, r.units);
      product.accumulate = false;
      pass.multiply(product, kGruCandidate, tile, step);
    } else if (done > 0) {
      const int end = stages.count > 1 ? kGruCandidate : gate_count(r.cell);
      for (int gate = 0; gate < end; ++gate) {
        const MatrixView rows = r.cell == Cell::kGru && gate == kGruCandidate
                                    ? pass.state_rows(x.memory, step + 1, tile)
                                    : pass.gate_rows(gate, step + 1, tile);
        pass.multiply(pass.product(rows, tile, cell.dh, r.units), gate, tile, step);
      }
    }
    stages.backward[stage](cell);
  });
  if (d.weight != nullptr) find_weight_gradient(r, x, d.weight, workspace);
}

}  // namespace nntrainer::kernels
