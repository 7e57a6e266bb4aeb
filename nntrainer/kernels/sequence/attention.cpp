#include "kernels/sequence/attention.h"

#include <algorithm>
#include <limits>

#include "base/shape.h"
#include "kernels/matrix/gemm.h"
#include "kernels/reduction/softmax.h"

namespace nntrainer::kernels {
namespace {

constexpr int64_t kFloatsPerLine = 16;
/// Small heads are handed to threads in runs of about this many multiplications.
constexpr int64_t kWorkPerTask = 65536;

/// An odd number of cache lines, so that a column of scores does not crowd into a few cache sets.
int64_t score_stride(const Attention& a) {
  return (ceil_div(a.keys, kFloatsPerLine) | 1) * kFloatsPerLine;
}

int64_t score_floats(const Attention& a) {
  return std::min(a.block_rows, a.queries) * score_stride(a);
}

int64_t key_floats(const Attention& a, int64_t width) {
  return round_up(a.keys * width, kFloatsPerLine);
}

/// The most that any product among a block's rows, the keys and a head's columns needs.
int64_t product_floats(const Attention& a) {
  const int64_t rows = std::min(a.block_rows, a.queries);
  const int64_t width = std::max(a.key_width, a.value_width);
  return std::max({gemm_scratch_floats(rows, a.keys, width),
                   gemm_scratch_floats(rows, width, a.keys),
                   gemm_scratch_floats(a.keys, width, rows)});
}

int64_t grain(const Attention& a, int64_t rows) {
  return ceil_div(kWorkPerTask, rows * a.keys * (a.key_width + a.value_width) + 1);
}

/// Some queries of one head of one sample, and where its operands start.
class Block {
 public:
  Block(const Attention& a, const AttentionMask& mask, int64_t pair, int64_t first)
      : a_(a), mask_(mask), sample_(pair / a.heads), head_(pair % a.heads), first_(first) {
    first_key_ = earliest_key(0);
  }

  int64_t rows() const { return std::min(a_.block_rows, a_.queries - first_); }
  /// No row sees a key before this one. The three below count from it.
  int64_t first_key() const { return first_key_; }
  /// A row sees the keys from `hidden` up to `visible`.
  int64_t hidden(int64_t row) const { return std::max<int64_t>(earliest_key(row) - first_key_, 0); }
  int64_t visible(int64_t row) const {
    return (a_.causal ? std::min(first_ + row + 1, a_.keys) : a_.keys) - first_key_;
  }
  int64_t keys() const { return visible(rows() - 1); }

  template <typename Float>
  Float* query_rows(const HeadRows<Float>& x, int64_t width) const {
    return x.data + (sample_ * a_.queries + first_) * x.stride + head_ * width;
  }
  const float* key_rows(const HeadRows<const float>& x, int64_t width) const {
    return x.data + (sample_ * a_.keys + first_key_) * x.stride +
           head_ / (a_.heads / a_.key_heads) * width;
  }
  const float* mask_row(int64_t row) const {
    if (mask_.data == nullptr) return nullptr;
    return mask_.data + sample_ * mask_.sample_stride + head_ * mask_.head_stride +
           (first_ + row) * mask_.row_stride + first_key_ + hidden(row);
  }

 private:
  int64_t earliest_key(int64_t row) const {
    const int64_t query = first_ + row;
    int64_t reach = a_.window > 0 ? std::min(a_.window - 1, query) : query;
    if (mask_.positions != nullptr) reach = std::clamp<int64_t>(mask_.positions[query], 0, reach);
    return query - reach;
  }

  const Attention& a_;
  const AttentionMask& mask_;
  int64_t sample_, head_, first_, first_key_;
};

struct Operands {
  MatrixView q, k, v;
};

Operands operands(const Attention& a, const Block& block, const QueryKeyValue<const float>& x) {
  return {{block.query_rows(x.q, a.key_width), x.q.stride, 1},
          {block.key_rows(x.k, a.key_width), x.k.stride, 1},
          {block.key_rows(x.v, a.value_width), x.v.stride, 1}};
}

bool hides_all(const float* mask, int64_t keys) {
  return mask != nullptr && std::all_of(mask, mask + keys, [](float shift) {
           return shift == -std::numeric_limits<float>::infinity();
         });
}

/// Zeroes the part of a row of the block's keys that the row does not see.
void clear_unseen(const Block& block, int64_t row, float* numbers) {
  std::fill_n(numbers, block.hidden(row), 0.0F);
  std::fill(numbers + block.visible(row), numbers + block.keys(), 0.0F);
}

MatrixView find_weights(const Attention& a, const Block& block, const Operands& x, float* weights,
                        float* scratch) {
  const int64_t stride = score_stride(a);
  gemm({block.rows(), block.keys(), a.key_width, x.q, x.k.transposed(), weights, stride}, scratch);
  for (int64_t row = 0; row < block.rows(); ++row) {
    float* scores = weights + row * stride + block.hidden(row);
    const float* shift = block.mask_row(row);
    const int64_t seen = block.visible(row) - block.hidden(row);
    if (hides_all(shift, seen)) {
      for (int64_t key = 0; key < seen; ++key) scores[key] *= 0;  // keeps a NaN
    } else {
      softmax(scores, scores, seen, a.scale, shift);
    }
    clear_unseen(block, row, weights + row * stride);
  }
  return {weights, stride, 1};
}

/// One thread's scratch in the backward pass. The gradients of k and v are summed here, since all
/// blocks read the k and v that they may be about to replace.
struct GradientScratch {
  GradientScratch(const Attention& a, float* memory)
      : weights(memory),
        dscores(weights + score_floats(a)),
        dk(dscores + score_floats(a)),
        dv(dk + key_floats(a, a.key_width)),
        product(dv + key_floats(a, a.value_width)) {}

  float *weights, *dscores, *dk, *dv, *product;
};

/// Turns the gradient of the weights into that of q k^T, in place.
void find_score_gradients(const Attention& a, const Block& block, const GradientScratch& scratch,
                          float* dmask) {
  for (int64_t row = 0; row < block.rows(); ++row) {
    const int64_t hidden = block.hidden(row);
    const int64_t seen = block.visible(row) - hidden;
    const float* weights = scratch.weights + row * score_stride(a) + hidden;
    float* d = scratch.dscores + row * score_stride(a) + hidden;
    if (dmask != nullptr) {
      std::fill_n(dmask + row * a.keys, a.keys, 0.0F);
      softmax_gradient(weights, d, dmask + row * a.keys + block.first_key() + hidden, seen);
    }
    softmax_gradient(weights, d, d, seen, a.scale);
    clear_unseen(block, row, d - hidden);
  }
}

void differentiate_block(const Attention& a, const Block& block, const Operands& x,
                         const MatrixView& dy, const HeadRows<float>& dq, float* dmask,
                         const GradientScratch& s) {
  const int64_t rows = block.rows();
  const int64_t keys = block.keys();
  float* dk = s.dk + block.first_key() * a.key_width;
  float* dv = s.dv + block.first_key() * a.value_width;
  const MatrixView weights = find_weights(a, block, x, s.weights, s.product);
  const MatrixView dscores{s.dscores, weights.row_stride, 1};
  gemm({keys, a.value_width, rows, weights.transposed(), dy, dv, a.value_width, true}, s.product);
  gemm({rows, keys, a.value_width, dy, x.v.transposed(), s.dscores, dscores.row_stride}, s.product);
  find_score_gradients(a, block, s, dmask);
  gemm({keys, a.key_width, rows, dscores.transposed(), x.q, dk, a.key_width, true}, s.product);
  gemm({rows, a.key_width, keys, dscores, x.k, block.query_rows(dq, a.key_width), dq.stride},
       s.product);
}

void copy_key_rows(const Attention& a, int64_t pair, const float* from, int64_t width,
                   const HeadRows<float>& to) {
  float* first = to.data + pair / a.heads * a.keys * to.stride + pair % a.heads * width;
  for (int64_t row = 0; row < a.keys; ++row)
    std::copy_n(from + row * width, width, first + row * to.stride);
}

}  // namespace

ScratchSize attention_scratch(const Attention& a) {
  return {0, float_bytes(score_floats(a) + product_floats(a))};
}

void attention(const Attention& a, const QueryKeyValue<const float>& x, const AttentionMask& mask,
               float* y, const Workspace& workspace) {
  const int64_t blocks = ceil_div(a.queries, a.block_rows);
  const HeadRows<float> out{y, a.heads * a.value_width};
  const auto attend = [&](int64_t task, int64_t end, int thread) {
    float* scores = workspace.local(thread);
    float* scratch = scores + score_floats(a);
    for (; task < end; ++task) {
      const Block block(a, mask, task / blocks, task % blocks * a.block_rows);
      const Operands in = operands(a, block, x);
      const MatrixView weights = find_weights(a, block, in, scores, scratch);
      gemm({block.rows(), a.value_width, block.keys(), weights, in.v,
            block.query_rows(out, a.value_width), out.stride},
           scratch);
    }
  };
  workspace.pool.for_ranges(a.samples * a.heads * blocks,
                            grain(a, std::min(a.block_rows, a.queries)), attend);
}

ScratchSize attention_gradient_scratch(const Attention& a) {
  return {0, float_bytes(2 * score_floats(a) + key_floats(a, a.key_width) +
                         key_floats(a, a.value_width) + product_floats(a))};
}

void attention_gradient(const Attention& a, const QueryKeyValue<const float>& x,
                        const AttentionMask& mask, const float* dy, const QueryKeyValue<float>& dx,
                        float* dmask, const Workspace& workspace) {
  const HeadRows<const float> incoming{dy, a.heads * a.value_width};
  const auto differentiate = [&](int64_t pair, int64_t end, int thread) {
    const GradientScratch scratch(a, workspace.local(thread));
    for (; pair < end; ++pair) {
      std::fill(scratch.dk, scratch.product, 0.0F);
      for (int64_t first = 0; first < a.queries; first += a.block_rows) {
        const Block block(a, mask, pair, first);
        differentiate_block(
            a, block, operands(a, block, x),
            {block.query_rows(incoming, a.value_width), incoming.stride, 1}, dx.q,
            dmask != nullptr ? dmask + (pair * a.queries + first) * a.keys : nullptr, scratch);
      }
      copy_key_rows(a, pair, scratch.dk, a.key_width, dx.k);
      copy_key_rows(a, pair, scratch.dv, a.value_width, dx.v);
    }
  };
  workspace.pool.for_ranges(a.samples * a.heads, grain(a, a.queries), differentiate);
}

}  // namespace nntrainer::kernels
