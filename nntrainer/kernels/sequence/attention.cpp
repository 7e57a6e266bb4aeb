#include "kernels/sequence/attention.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/shape.h"
#include "kernels/matrix/gemm.h"
#include "kernels/matrix/gemm_tiles.h"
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

/// What the products that give the gradients of k and v need.
int64_t product_floats(const Attention& a) {
  return gemm_scratch_floats(a.keys, std::max(a.key_width, a.value_width),
                             std::min(a.block_rows, a.queries), a.narrow);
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

  /// Calls `body(first row, rows, keys)` for runs of rows, with the keys that each run sees.
  void for_strips(const auto& body) const {
    const int64_t step = a_.causal ? 2 * kTileRows : rows();
    for (int64_t row = 0; row < rows(); row += step) {
      const int64_t count = std::min(step, rows() - row);
      body(row, count, visible(row + count - 1));
    }
  }

  template <typename Float>
  Float* query_rows(const HeadRows<Float>& x, int64_t width) const {
    return x.data + (sample_ * a_.queries + first_) * x.stride + head_ * width;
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

/// One head of a sample's keys or values, copied into scratch once for all its blocks, in the form
/// that a product reads. Such a product reads whole vectors, so a line follows it.
class HeadCopy {
 public:
  enum Form { kRows, kColumns };

  static int64_t floats(const Attention& a, int64_t width, Form form) {
    const int64_t rows =
        a.narrow != nullptr ? packed_floats(a.keys, width, a.narrow) : a.keys * width;
    return kFloatsPerLine +
           round_up(form == kColumns ? packed_floats(width, a.keys, a.narrow) : rows,
                    kFloatsPerLine);
  }

  /// Takes its memory from `scratch`.
  HeadCopy(const Attention& a, int64_t width, Form form, float*& scratch)
      : a_(a),
        width_(width),
        form_(form),
        data_(std::exchange(scratch, scratch + floats(a, width, form))) {}

  /// `pair` counts the heads of the queries through all samples.
  void load(const HeadRows<const float>& x, int64_t pair) const {
    const float* first = x.data + pair / a_.heads * a_.keys * x.stride +
                         pair % a_.heads / (a_.heads / a_.key_heads) * width_;
    if (form_ == kColumns) return pack({first, 1, x.stride}, width_, a_.keys, data_, a_.narrow);
    if (a_.narrow != nullptr) return pack({first, x.stride, 1}, a_.keys, width_, data_, a_.narrow);
    for (int64_t row = 0; row < a_.keys; ++row)
      std::copy_n(first + row * x.stride, width_, data_ + row * width_);
  }

  /// For kRows: weights for the block's keys, to a row of the head for each query.
  void combine(const Block& block, const MatrixView& weights, float* y, int64_t y_stride) const {
    const MatrixView rows{data_ + block.first_key() * width_, width_, 1};
    block.for_strips([&](int64_t row, int64_t count, int64_t keys) {
      const Gemm product{count,   width_, keys, weights.from(row, 0), rows, y + row * y_stride,
                         y_stride};
      if (a_.narrow != nullptr) return gemm_packed(product.in(a_.narrow), data_);
      gemm_in_place(product, {});
    });
  }

  /// For kColumns: a row of the head for each query, to its dot products with the block's keys.
  void score(const Block& block, const MatrixView& x, float* scores) const {
    const int64_t panel = gemm_tiles().panel_width;
    const int64_t stride = score_stride(a_);
    const int64_t to_next_panel = round_up(block.first_key(), panel) - block.first_key();
    block.for_strips([&](int64_t row, int64_t rows, int64_t keys) {
      const auto run = [&](int64_t done, int64_t count) {
        const int64_t key = block.first_key() + done;
        if (count == 0) return;
        gemm_packed(
            Gemm{rows, count, width_, x.from(row, 0), {}, scores + row * stride + done, stride}.in(
                a_.narrow),
            data_ + key / panel * panel * width_ + key % panel);
      };
      const int64_t lead = std::min(keys, to_next_panel);
      run(0, lead);
      run(lead, keys - lead);
    });
  }

 private:
  const Attention& a_;
  int64_t width_;
  Form form_;
  float* data_;
};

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

MatrixView find_weights(const Attention& a, const Block& block, const MatrixView& q,
                        const HeadCopy& keys, float* weights) {
  const int64_t stride = score_stride(a);
  keys.score(block, q, weights);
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

/// One thread's scratch in the backward pass. The gradients of k and v are summed here.
struct GradientScratch {
  GradientScratch(const Attention& a, float* memory)
      : key_columns(a, a.key_width, HeadCopy::kColumns, memory),
        key_rows(a, a.key_width, HeadCopy::kRows, memory),
        value_columns(a, a.value_width, HeadCopy::kColumns, memory),
        weights(memory),
        dscores(weights + score_floats(a)),
        dk(dscores + score_floats(a)),
        dv(dk + key_floats(a, a.key_width)),
        product(dv + key_floats(a, a.value_width)) {}

  HeadCopy key_columns, key_rows, value_columns;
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

void differentiate_block(const Attention& a, const Block& block, const MatrixView& q,
                         const MatrixView& dy, const HeadRows<float>& dq, float* dmask,
                         const GradientScratch& s) {
  const int64_t rows = block.rows();
  const int64_t keys = block.keys();
  float* dk = s.dk + block.first_key() * a.key_width;
  float* dv = s.dv + block.first_key() * a.value_width;
  const MatrixView weights = find_weights(a, block, q, s.key_columns, s.weights);
  const MatrixView dscores{s.dscores, weights.row_stride, 1};
  gemm(Gemm{keys, a.value_width, rows, weights.transposed(), dy, dv, a.value_width, true}.in(
           a.narrow),
       s.product);
  s.value_columns.score(block, dy, s.dscores);
  find_score_gradients(a, block, s, dmask);
  gemm(Gemm{keys, a.key_width, rows, dscores.transposed(), q, dk, a.key_width, true}.in(a.narrow),
       s.product);
  s.key_rows.combine(block, dscores, block.query_rows(dq, a.key_width), dq.stride);
}

void copy_key_rows(const Attention& a, int64_t pair, const float* from, int64_t width,
                   const HeadRows<float>& to) {
  float* first = to.data + pair / a.heads * a.keys * to.stride + pair % a.heads * width;
  for (int64_t row = 0; row < a.keys; ++row)
    std::copy_n(from + row * width, width, first + row * to.stride);
}

}  // namespace

ScratchSize attention_scratch(const Attention& a) {
  return {0, float_bytes(kFloatsPerLine + HeadCopy::floats(a, a.key_width, HeadCopy::kColumns) +
                         HeadCopy::floats(a, a.value_width, HeadCopy::kRows) + score_floats(a))};
}

void attention(const Attention& a, const QueryKeyValue<const float>& x, const AttentionMask& mask,
               float* y, const Workspace& workspace) {
  const int64_t blocks = ceil_div(a.queries, a.block_rows);
  const HeadRows<float> out{y, a.heads * a.value_width};
  // A thread's scratch starts with the head of keys that it has copied last.
  for (int thread = 0; thread < workspace.pool.threads(); ++thread)
    *workspace.local<int64_t>(thread) = -1;
  const auto attend = [&](int64_t task, int64_t end, int thread) {
    int64_t& loaded = *workspace.local<int64_t>(thread);
    float* scratch = workspace.local(thread) + kFloatsPerLine;
    const HeadCopy keys(a, a.key_width, HeadCopy::kColumns, scratch);
    const HeadCopy values(a, a.value_width, HeadCopy::kRows, scratch);
    for (; task < end; ++task) {
      const int64_t pair = task / blocks;
      if (const int64_t key_head = pair / (a.heads / a.key_heads); key_head != loaded) {
        keys.load(x.k, pair);
        values.load(x.v, pair);
        loaded = key_head;
      }
      const Block block(a, mask, pair, task % blocks * a.block_rows);
      const MatrixView q{block.query_rows(x.q, a.key_width), x.q.stride, 1};
      values.combine(block, find_weights(a, block, q, keys, scratch),
                     block.query_rows(out, a.value_width), out.stride);
    }
  };
  workspace.pool.for_ranges(a.samples * a.heads * blocks,
                            grain(a, std::min(a.block_rows, a.queries)), attend);
}

ScratchSize attention_gradient_scratch(const Attention& a) {
  return {0, float_bytes(HeadCopy::floats(a, a.key_width, HeadCopy::kColumns) +
                         HeadCopy::floats(a, a.key_width, HeadCopy::kRows) +
                         HeadCopy::floats(a, a.value_width, HeadCopy::kColumns) +
                         2 * score_floats(a) + key_floats(a, a.key_width) +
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
      scratch.key_columns.load(x.k, pair);
      scratch.key_rows.load(x.k, pair);
      scratch.value_columns.load(x.v, pair);
      for (int64_t first = 0; first < a.queries; first += a.block_rows) {
        const Block block(a, mask, pair, first);
        differentiate_block(
            a, block, {block.query_rows(x.q, a.key_width), x.q.stride, 1},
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
