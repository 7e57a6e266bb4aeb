#include <algorithm>

#include "import/onnx/operators/operators.h"

namespace nntrainer::onnx {
namespace {

using Folded = std::optional<Known>;
using Number = std::optional<Dim>;  // absent if it cannot be told in symbols

const Known& known(const Site& site, int index = 0) { return *site.operand(index).known; }

bool fits_32_bits(const Dim& x) {
  return !x.is_constant() || x.value() == static_cast<int32_t>(x.value());
}

/// Applies `function` to one element of each of `arity` operands, which broadcast.
Folded map(const Site& site, int arity, const std::function<Number(const Dims&)>& function) {
  if (site.size() != arity) return std::nullopt;
  Known result{{}, true, known(site, arity - 1).dtype};
  size_t count = 1;
  for (int k = 0; k < arity; ++k) {
    const size_t own = known(site, k).elements.size();
    if (own != 1 && count != 1 && own != count) return std::nullopt;
    if (own != 1) count = own;
    result.is_scalar = result.is_scalar && known(site, k).is_scalar;
  }
  // Narrower integers would have to wrap.
  if (result.dtype != DType::kI64 && result.dtype != DType::kI32) return std::nullopt;
  for (size_t i = 0; i < count; ++i) {
    Dims arguments;
    for (int k = 0; k < arity; ++k) {
      const Dims& elements = known(site, k).elements;
      arguments.push_back(elements[i % elements.size()]);
    }
    const Number element = function(arguments);
    if (!element || (result.dtype == DType::kI32 && !fits_32_bits(*element))) return std::nullopt;
    result.elements.push_back(*element);
  }
  return result;
}

/// ONNX rounds a quotient towards zero and a Dim rounds down, which agree for these.
bool are_natural(const Site& site, const Dims& x) {
  if (site.is_negative(x[0]) || site.is_negative(x[1])) return false;
  for (const Dim& number : x) site.note_dividend(number);
  return true;
}

Folded fold_equal(Site& site) {
  Folded result = map(site, 2, [&](const Dims& x) -> Number {
    if (x[0] == x[1]) return 1;
    if ((x[0] - x[1]).is_constant()) return 0;
    // Exporters ask whether an extent is the -1 that stands for "as it was".
    if (x[1] == -1 && !site.is_negative(x[0])) return 0;
    return std::nullopt;
  });
  if (result) result->dtype = DType::kBool;
  return result;
}

Folded fold_cast(Site& site) {
  Known result = known(site);
  const auto to = type_numbered(site.integer("to", 0));
  const bool fits = std::all_of(result.elements.begin(), result.elements.end(), fits_32_bits);
  if (to != StoredType::kI64 && (to != StoredType::kI32 || !fits)) return std::nullopt;
  result.dtype = computed_type(to);
  return result;
}

Folded fold_gather(Site& site) {
  const Known& table = known(site);
  if (table.is_scalar || resolve_axis(site.integer("axis", 0), 1) != 0) return std::nullopt;
  Known result{{}, known(site, 1).is_scalar, table.dtype};
  const int64_t count = std::ssize(table.elements);
  for (const Dim& index : known(site, 1).elements) {
    if (!index.is_constant() || index.value() < -count || index.value() >= count)
      return std::nullopt;
    result.elements.push_back(table.elements[(index.value() + count) % count]);
  }
  return result;
}

Folded fold_slice(Site& site) {
  const Known& whole = known(site);
  const std::vector<Stretch> parts = stretches(site, {std::ssize(whole.elements)});
  if (whole.is_scalar || parts.size() != 1 || !parts[0].count.is_constant() ||
      !parts[0].first.is_constant()) {
    return std::nullopt;
  }
  Known result{{}, false, whole.dtype};
  for (int64_t i = 0; i < parts[0].count.value(); ++i)
    result.elements.push_back(whole.elements[parts[0].first.value() + i * parts[0].step]);
  return result;
}

Folded fold_concat(Site& site) {
  Known result{{}, false, known(site).dtype};
  for (int k = 0; k < site.size(); ++k) {
    const Dims& part = known(site, k).elements;
    result.elements.insert(result.elements.end(), part.begin(), part.end());
  }
  return result;
}

Folded with_rank(const Site& site, bool possible, size_t rank) {
  const Known& x = known(site);
  if (!possible || rank > 1 || (rank == 0 && x.elements.size() != 1)) return std::nullopt;
  return Known{x.elements, rank == 0, x.dtype};
}

const std::map<std::string_view, Folded (*)(Site&)>& folds() {
  static const std::map<std::string_view, Folded (*)(Site&)> table = {
      {"Identity", [](Site& s) -> Folded { return known(s); }},
      {"Add", [](Site& s) { return map(s, 2, [](const Dims& x) { return x[0] + x[1]; }); }},
      {"Sub", [](Site& s) { return map(s, 2, [](const Dims& x) { return x[0] - x[1]; }); }},
      {"Mul", [](Site& s) { return map(s, 2, [](const Dims& x) { return x[0] * x[1]; }); }},
      {"Neg", [](Site& s) { return map(s, 1, [](const Dims& x) { return x[0] * -1; }); }},
      {"Div",
       [](Site& s) {
         return map(s, 2,
                    [&](const Dims& x) { return are_natural(s, x) ? x[0] / x[1] : Number(); });
       }},
      {"Mod",
       [](Site& s) {
         return map(s, 2, [&](const Dims& x) {
           return are_natural(s, x) ? x[0] - x[0] / x[1] * x[1] : Number();
         });
       }},
      {"Equal", fold_equal},
      {"Where",
       [](Site& s) { return map(s, 3, [](const Dims& x) { return x[0] != 0 ? x[1] : x[2]; }); }},
      {"Cast", fold_cast},
      {"Gather", fold_gather},
      {"Slice", fold_slice},
      {"Concat", fold_concat},
      {"Squeeze", [](Site& s) { return with_rank(s, true, 0); }},
      {"Unsqueeze",
       [](Site& s) { return with_rank(s, known(s).is_scalar, s.list(1, "axes").size()); }},
      {"Reshape", [](Site& s) { return with_rank(s, true, s.list(1).size()); }},
      {"ReduceProd",
       [](Site& s) -> Folded {
         const Known& x = known(s);
         if (s.list(1, "axes").empty() && s.integer("noop_with_empty_axes", 0) != 0) return x;
         return Known{{product(x.elements)}, x.is_scalar || s.integer("keepdims", 1) == 0, x.dtype};
       }},
  };
  return table;
}

}  // namespace

std::optional<Known> fold(Site& site) {
  const auto found = folds().find(site.node().type);
  if (found == folds().end() || !site.has(0)) return std::nullopt;
  for (int k = 0; k < site.size(); ++k) {
    if (site.has(k) && !site.operand(k).known) return std::nullopt;
  }
  return found->second(site);
}

}  // namespace nntrainer::onnx
