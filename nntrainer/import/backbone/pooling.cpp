#include "import/backbone/pooling.h"

#include <algorithm>

#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/guard.h"
#include "ops/reduce.h"
#include "ops/running_sum.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

struct Mask {
  Value value;  // absent if there is no padding
  bool tokens_are_zero = false;
};

Dims without_ones(Dims dims) {
  std::erase(dims, Dim(1));
  return dims;
}

bool has_one_for_each(Value x, Value tokens) {
  return without_ones(x.dims()) == without_ones({tokens.dim(0), tokens.dim(1)});
}

bool is_named_mask(const InputUse& use) {
  return lower_case(use.name).find("mask") != std::string::npos;
}

bool has_any(const std::array<bool, 2>& values) { return values[0] || values[1]; }

/// Hiding positions from a softmax tells a mask. Multiplying does not, since counts and weights
/// multiply too, so then the name must agree.
Mask sure_mask(const InputUse& use) {
  if (use.indexes || use.is_score) return {};
  const bool named = is_named_mask(use);
  if (has_any(use.attends)) {
    if (use.attends[0] == use.attends[1] || (use.is_quantity && !named)) return {};
    return {use.value, use.attends[0]};
  }
  if (!named || without_ones(use.value.dims()).size() > 2) return {};
  if (use.keeps[0] != use.keeps[1] && (use.keeps[1] || !use.is_quantity))
    return {use.value, use.keeps[0]};
  // Transformers and its exporters give this name one meaning.
  const bool is_standard = use.name == "attention_mask" && !is_float(use.value.dtype());
  return is_standard && !use.keeps[0] ? Mask{use.value} : Mask{};
}

/// Why an input that is no sure mask may still tell where the padding is, or empty.
std::string_view doubt_about(const InputUse& use, Value tokens) {
  if (sure_mask(use).value) return "is a mask, but not with one number for each of these tokens";
  if (use.indexes && (use.is_compared || has_any(use.attends) || has_any(use.keeps)))
    return "indexes a table, but the graph seems to find the padding in it too";
  if (use.indexes) return {};
  const bool gates = has_any(use.attends) || use.is_score || use.is_compared;
  const bool fits = has_one_for_each(use.value, tokens);
  const bool is_plain_number = use.is_quantity && is_float(use.value.dtype());
  return gates || is_named_mask(use) || (fits && (has_any(use.keeps) || !is_plain_number))
             ? "may mark padding, but the graph does not show how"
             : "";
}

Error doubt(const Scope& scope, std::string_view input, std::string_view why) {
  return scope.error("pool", "cannot tell which tokens are padding: the input ", input, " ", why,
                     "; set mask = NAME for an input or tensor that is 0 for padding, mask = not "
                     "NAME for one that is 0 for tokens, or mask = none");
}

void mark(Scope& scope, Value x) {
  // Behind an input layer, the samples arrive as floats on four axes.
  while (is_reshape(x) || applies(x, kernels::Function::kCast) || is_guarded(x)) {
    x = x.node().inputs[0];
  }
  scope.mark_mask(x);
}

void require_no_mask_cut_off(const Scope& scope, const Excerpt& excerpt) {
  for (const FilePort& port : excerpt.file->inputs) {
    const auto is_it = [&](const auto& other) { return other.name == port.name; };
    const std::vector<TensorSource>& stored = excerpt.file->initializers;
    if (std::none_of(excerpt.inputs.begin(), excerpt.inputs.end(), is_it) &&
        std::none_of(stored.begin(), stored.end(), is_it) && port.extents &&
        port.extents->size() == 2) {
      throw doubt(scope, port.name, "is not read before the cut");
    }
  }
}

Mask find_mask(const Scope& scope, const Excerpt& excerpt, const Imported& graph, Value tokens) {
  if (scope.has("mask")) {
    if (graph.named_mask && !has_one_for_each(graph.named_mask, tokens)) {
      throw scope.error("mask", "has the shape ", graph.named_mask.dims(), ", but the tokens are ",
                        tokens.dims());
    }
    return {graph.named_mask, excerpt.mask_is_negated};
  }
  Mask found;
  for (const InputUse& use : graph.inputs) {
    const Mask mask = sure_mask(use);
    if (!mask.value || !has_one_for_each(mask.value, tokens)) continue;
    if (found.value) throw doubt(scope, use.name, "is the second mask that fits them");
    found = mask;
  }
  if (found.value) return found;
  for (const InputUse& use : graph.inputs) {
    // Where the graph adds tokens of its own, it puts the one to pool first.
    if (scope.word("pool") == "first" && !has_one_for_each(use.value, tokens)) continue;
    if (const std::string_view why = doubt_about(use, tokens); !why.empty())
      throw doubt(scope, use.name, why);
  }
  require_no_mask_cut_off(scope, excerpt);
  return {};
}

/// `real` is batch:tokens:1, true for the tokens that are no padding.
Value first_token(Value tokens, Value real) {
  const Value seen = running_sum(cast(real, DType::kF32), 1);
  const Value skipped = sum(cast(equal(seen, scalar_like(seen, 0)), DType::kF32), {1});
  // A sample that is all padding gives its first position.
  const Value position =
      where(less(skipped, dim_value(tokens.graph(), tokens.dim(1))), skipped, scalar_like(seen, 0));
  return gather_elements(tokens, cast(position, DType::kI64), 1);
}

Value mean_token(Value tokens, Value real) {
  const Value count = sum(cast(real, DType::kF32), {1});
  return sum(where(real, tokens, scalar_like(tokens, 0)), {1}) /
         maximum(count, scalar_like(count, 1));
}

}  // namespace

void mark_masks(Scope& scope, const Imported& graph) {
  const bool pools = scope.word("pool") != "none";
  for (const InputUse& use : graph.inputs) {
    // Floats that only multiply may be soft weights, unless a mean is to count them.
    const bool is_binary =
        has_any(use.attends) || !is_float(use.value.dtype()) || (pools && !scope.has("mask"));
    const bool is_named = use.value == graph.named_mask && !use.indexes && !use.is_score &&
                          !(use.is_quantity && use.is_compared);
    if (is_named || (sure_mask(use).value && is_binary)) mark(scope, use.value);
  }
}

Value pool_tokens(Scope& scope, const Excerpt& excerpt, const Imported& graph, Value tokens) {
  if (scope.word("pool") == "none") return tokens;
  if (tokens.rank() == 4 && excerpt.file->is_channels_last && scope.word("pool") == "mean")
    return reshape(mean(tokens, {1, 2}), {tokens.dim(0), tokens.dim(3)});
  if (tokens.rank() != 3)
    throw scope.error("pool", "needs batch:tokens:features, but the result is ", tokens.dims());
  const Dims pooled = {tokens.dim(0), tokens.dim(2)};
  const bool takes_first = scope.word("pool") == "first";
  const Mask mask = find_mask(scope, excerpt, graph, tokens);
  if (!mask.value) return reshape(takes_first ? slice(tokens, 1, 0, 1) : mean(tokens, {1}), pooled);
  Value real = cast(reshape(mask.value, {tokens.dim(0), tokens.dim(1), 1}), DType::kBool);
  if (mask.tokens_are_zero) real = logical_not(real);
  return reshape(takes_first ? first_token(tokens, real) : mean_token(tokens, real), pooled);
}

}  // namespace nntrainer
