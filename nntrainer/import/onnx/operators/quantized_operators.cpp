#include <algorithm>
#include <cfloat>
#include <cmath>

#include "import/backbone/weights.h"
#include "import/graph/offset_codes.h"
#include "import/onnx/operators/operators.h"
#include "import/source/narrow_codes.h"
#include "ops/elementwise.h"
#include "ops/elementwise/rounding.h"
#include "ops/gather.h"
#include "ops/guard.h"
#include "ops/shape.h"
#include "ops/statistics.h"

namespace nntrainer::onnx {
namespace {

Value scales_of(const Site& site) {
  const bool is_number = site.state().is_exact && product(site.dims(1)) == 1;
  return is_number ? site.in(1) : site.weight(1, Role::kStatistic);
}

/// Scales or zero points, so that they broadcast against a tensor of `dims`.
Value spread(const Site& site, Value numbers, const Dims& dims) {
  if (product(numbers.dims()) == 1) return reshape(numbers, {});
  const int rank = static_cast<int>(dims.size());
  const int axis = resolve_axis(site.integer("axis", 1), rank);
  const int64_t block = site.integer("block_size", 0);
  if (block > 0 && numbers.rank() == rank) {
    const Value position = cast(iota(site.graph(), dims[axis]), DType::kI64);
    numbers = gather(numbers, position / integer_value(site.graph(), block), axis);
  } else if (numbers.rank() == 1) {
    numbers = as_column(numbers, axis, rank);
  }
  if (broadcast_dims(site.node().type, dims, numbers.dims()) != dims)
    throw invalid("scales of the shape ", numbers.dims(), " do not suit ", dims);
  return numbers;
}

Value zeros_of(const Site& site, const Dims& dims) {
  return site.has(2) ? spread(site, site.codes(2), dims) : scalar(site.graph(), 0);
}

Value less_zeros(Value codes, Value zeros) {
  if (scalar_of(zeros) == 0) return codes;
  const bool undoes = applies(codes, kernels::Function::kAdd) && codes.node().inputs[1] == zeros;
  return undoes ? codes.node().inputs[0] : codes - zeros;
}

Operand with_twin(Value codes, DType dtype) {
  Operand result(cast(codes, dtype));
  result.codes = codes;
  return result;
}

StoredType code_type(const Site& site) {
  if (site.integer("output_dtype", 0) != 0) return type_numbered(site.integer("output_dtype", 0));
  if (!site.has(2)) return StoredType::kU8;
  const TensorSource* zeros = site.operand(2).stored;
  return zeros != nullptr ? zeros->type : stored_type(site.dtype(2));
}

Results quantize_operator(Site& site) {
  using enum StoredType;
  const StoredType type = code_type(site);
  const bool is_signed = type == kI4 || type == kI8 || type == kI16;
  if (!is_signed && type != kU4 && type != kU8 && type != kU16)
    throw unsupported("quantising to ", to_string(type));
  const double count = 1 << bits_of(type);
  const double low = is_signed ? -count / 2 : 0;
  const double high = low + count - 1;

  const Value x = cast(site.in(), DType::kF32);
  const Value scale = spread(site, scales_of(site), x.dims());
  const Value zero = zeros_of(site, x.dims());
  const std::optional<double> step = scalar_of(scale);
  const std::optional<double> offset = scalar_of(zero);
  // Plans take a subnormal step for 0.
  const Value centered = step && offset && *step > 0 && std::isfinite(*step)
                             ? nearest_code(x, {std::max(static_cast<float>(*step), FLT_MIN),
                                                low - *offset, high - *offset})
                             : nearest_whole(minimum(maximum(x / scale, low - zero), high - zero));
  const DType byte = is_signed ? DType::kI8 : DType::kU8;
  return with_twin(offset == 0 ? centered : centered + zero,
                   is_half_byte(type) ? byte : computed_type(type));
}

/// Where products read it, the reader has left this out.
Results dynamic_quantize(Site& site) {
  constexpr double kHighest = 255;
  const Value x = site.in();
  site.batch().require_within_sample(product(x.dims()));
  const auto [least, greatest] = min_max(stop_gradient(x));
  const Value zero = scalar_like(x, 0);
  const Value range = maximum(greatest, zero) - minimum(least, zero);
  const Value scale = where(equal(range, zero), scalar_like(x, 1), range / kHighest);
  const Value offset = nearest_whole(clamp(-least / scale, 0, kHighest));
  Results results = with_twin(clamp(nearest_whole(x / scale) + offset, 0, kHighest), DType::kU8);
  results.operands.insert(results.operands.end(), {scale, with_twin(offset, DType::kU8)});
  return results;
}

/// How the scales tile a stored matrix.
kernels::Quantization matrix_format(const Site& site, const TensorSource& codes) {
  Shape block = codes.shape;
  const Dims scales = site.dims(1);
  const int axis = resolve_axis(site.integer("axis", 1), 2);
  if (scales.size() == 2 && site.integer("block_size", 0) > 0) {
    block = {1, 1};
    block[axis] = std::min(site.integer("block_size", 0), codes.shape[axis]);
  } else if (scales.size() == 2) {
    for (const int k : {0, 1}) block[k] = scales[k] == 1 ? block[k] : 1;
  } else if (product(scales) != 1) {
    block[axis] = 1;
  }
  return {bits_of(codes.type), codes.shape[0], codes.shape[1], block[0], block[1]};
}

/// A stored matrix that products and lookups read as codes. Absent for bytes with zero points in a
/// file that rounds nothing else: as plain ops, those are multiplied in 8 bits too.
Value coded_matrix(const Site& site, const TensorSource& stored) {
  if (stored.shape.rank() != 2 || stored.shape.count() == 0 || stored.type == StoredType::kBool ||
      (bits_of(stored.type) != 8 && bits_of(stored.type) != 4) ||
      !(is_half_byte(stored.type) || number_format(stored.type))) {
    return {};
  }
  const kernels::Quantization format = matrix_format(site, stored);
  std::vector<float> zeros = site.has(2) ? site.reals(2) : std::vector<float>(1);
  for (float& zero : zeros) zero -= static_cast<float>(signed_offset(stored.type));
  const bool has_zeros = std::ranges::any_of(zeros, [](float zero) { return zero != 0; });
  const bool is_exact = site.state().is_exact;
  if ((has_zeros || stored.type == StoredType::kU8) && format.bits == 8 && !is_exact &&
      site.integer("block_size", 0) == 0)
    return {};

  const std::string& name = site.node().inputs[0];
  const Value codes =
      site.once(name, [&] { return Values{stored_codes(site.scope(), site.excerpt(), name)}; })[0];
  const Dims blocks = to_dims(format.scale_shape());
  const Value scales = reshape(scales_of(site), blocks);
  if (!has_zeros && !is_exact) return dequantize(codes, scales, format);
  if (zeros.size() == 1) zeros.resize(format.scale_shape().count(), zeros[0]);
  if (std::ssize(zeros) != format.scale_shape().count())
    throw invalid("there are ", zeros.size(), " zero points for ", blocks, " scales");
  const Tensor points = Tensor::borrow(zeros.data(), format.scale_shape());
  return dequantize_with_zeros(
      codes, scales, has_zeros ? constant(site.graph(), points.clone()) : Value(), format);
}

/// The codes are put into the reader's layout once, so that no step moves the weights.
Operand coded_weight(const Site& site, const TensorSource& stored) {
  const Dims dims = site.dims();
  const Value scale = spread(site, scales_of(site), dims);
  const Value zero = zeros_of(site, dims);
  // Other files' codes are constants, since the weights that users have saved for them lack the
  // codes.
  if ((!site.state().is_exact && !is_half_byte(stored.type)) || stored.shape.count() <= 1)
    return less_zeros(site.codes(0), zero) * scale;
  Operand weight;
  weight.deferred = [site, scale, zero](const Axes& layout) {
    const std::string& name = site.node().inputs[0];
    const Value codes = site.once(name, [&] {
      return Values{frozen_integers(site.scope(), site.excerpt(), name, layout)};
    })[0];
    const auto moved = [&](Value x) {
      return x.rank() == 0 || layout.rank() == 0 ? x
                                                 : transpose(with_rank(x, codes.rank()), layout);
    };
    const Value y = less_zeros(cast(moved(codes), DType::kF32), moved(zero)) * moved(scale);
    return layout.rank() == 0 ? y : transpose(y, inverse_permutation(layout));
  };
  return weight;
}

bool is_bias(const Site& site, const TensorSource& stored) {
  if (!site.state().is_exact || stored.shape.rank() != 1 || stored.shape.count() == 0 ||
      (stored.type != StoredType::kI32 && stored.type != StoredType::kI64)) {
    return false;
  }
  return std::ranges::all_of(site.reals(2), [](float zero) { return zero == 0; });
}

Results dequantize_operator(Site& site) {
  const TensorSource* stored = site.operand(0).stored;
  if (stored == nullptr) {
    const Value codes = site.codes(0);
    return less_zeros(codes, zeros_of(site, codes.dims())) *
           spread(site, scales_of(site), codes.dims());
  }
  const std::string& name = site.node().inputs[0];
  if (is_bias(site, *stored)) {
    // A second operand of scales multiplies the first, as the input's scale does the weights'.
    std::vector<float> scales = site.reals(1);
    for (const float factor : site.reals(3)) {
      for (float& scale : scales) scale *= factor;
    }
    return site.once(cat(name, " times ", site.node().inputs[1]), [&] {
      return Values{scaled_bias(site.scope(), site.excerpt(), name, scales)};
    })[0];
  }
  if (site.is_trained(0)) {
    throw invalid(
        "these weights are quantised, so they cannot train; use lora or train_biases, or "
        "the file that they were made from");
  }
  if (site.has(3)) throw unsupported("a bias that is not a stored vector of int32");
  if (const Value matrix = coded_matrix(site, *stored)) return matrix;
  return coded_weight(site, *stored);
}

/// Sums of products of codes, which were computed in float32.
Results sums_of_codes(Site& site) {
  const Value y = site.in();
  Operand sums = with_twin(y, DType::kI32);
  sums.value = guarded(
      sums.value, less(abs(y), scalar_like(y, kExactFloatLimit)),
      cat("the sums of ", full_name(site.node()), " reach 2^24, where float32 would round them"));
  return sums;
}

}  // namespace

Operators quantized_operators() {
  return {
      {"QuantizeLinear", quantize_operator, "axis block_size output_dtype precision saturate"},
      {"DequantizeLinear", dequantize_operator, "axis block_size output_dtype"},
      {"DynamicQuantizeLinear", dynamic_quantize, "", 3},
      {"nntrainer.Sums", sums_of_codes},
  };
}

}  // namespace nntrainer::onnx
