#include <algorithm>
#include <cctype>

#include "import/onnx/operators/operators.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace nntrainer::onnx {
namespace {

/// They name the axes that an ellipsis stands for, from the last.
constexpr std::string_view kDigits = "76543210";

struct Term {
  Value x;
  std::string axes;  // a letter for each

  Dims dims(std::string_view letters) const {
    Dims found;
    for (const char letter : letters) found.push_back(x.dim(static_cast<int>(axes.find(letter))));
    return found;
  }

  /// With those axes, in that order, and summed over the others.
  Value arranged(std::string_view letters) const {
    Axes order;
    Axes summed;
    for (const char letter : letters) order.push_back(static_cast<int64_t>(axes.find(letter)));
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (letters.find(axes[axis]) != std::string::npos) continue;
      order.push_back(axis);
      summed.push_back(axis);
    }
    return reshape(transpose(summed.rank() > 0 ? sum(x, summed) : x, order), dims(letters));
  }
};

/// The letters of `text` that are in `other`, or are not.
std::string filtered(std::string text, std::string_view other, bool are_in) {
  std::erase_if(text,
                [&](char letter) { return (other.find(letter) != std::string::npos) != are_in; });
  return text;
}

std::string without_ellipsis(std::string text, int64_t axes) {
  const size_t dots = text.find("...");
  if (dots != std::string::npos && axes >= 0 && axes <= std::ssize(kDigits))
    text.replace(dots, 3, kDigits.substr(kDigits.size() - axes));
  for (size_t k = 0; k < text.size(); ++k) {
    if ((text[k] & 0x80) != 0 || std::isalnum(text[k]) == 0 || text.find(text[k]) != k)
      throw unsupported("the term ", text);
  }
  return text;
}

/// Keeps the axes that `later` has.
Term multiplied(const Term& a, const Term& b, const std::string& later) {
  const std::string shared = filtered(a.axes, b.axes, true);
  const std::string batch = filtered(shared, later, true);
  const std::string summed = filtered(shared, later, false);
  const std::string rows = filtered(filtered(a.axes, shared, false), later, true);
  const std::string columns = filtered(filtered(b.axes, shared, false), later, true);
  const auto matrices = [&](const Term& term, const std::string& down, const std::string& across) {
    return reshape(
        term.arranged(batch + down + across),
        joined(term.dims(batch), {product(term.dims(down)), product(term.dims(across))}));
  };
  const Value y = matmul(matrices(a, rows, summed), matrices(b, summed, columns));
  return {reshape(y, joined(joined(leading(y.dims(), 2), a.dims(rows)), b.dims(columns))),
          batch + rows + columns};
}

Results einsum(Site& site) {
  std::string equation = site.text("equation", "");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::vector<std::string> texts = split(equation.substr(0, arrow), ',');
  if (std::ssize(texts) != site.size() || site.size() == 0 || site.size() > kMaxRank)
    throw invalid(equation, " does not suit ", site.size(), " operands");
  std::vector<Term> terms;
  std::string all;
  for (int k = 0; k < site.size(); ++k) {
    const Value x = site.in(k);
    if (!is_float(x.dtype())) throw unsupported("Einsum of ", x.dtype());
    terms.push_back({x, without_ellipsis(texts[k], x.rank() + 3 - std::ssize(texts[k]))});
    if (std::ssize(terms.back().axes) != x.rank())
      throw invalid(texts[k], " does not suit ", x.dims());
    all += terms.back().axes;
  }
  std::string result = filtered(std::string(kDigits), all, true);
  if (arrow != std::string::npos) {
    result = without_ellipsis(equation.substr(arrow + 2), std::ssize(result));
  } else {
    for (char letter = 'A'; letter <= 'z'; ++letter)
      result.append(std::ranges::count(all, letter) == 1 ? 1 : 0, letter);
  }
  if (!filtered(result, all, false).empty())
    throw invalid(equation, " gives an axis that no operand has");
  Term y = terms[0];
  for (size_t k = 1; k < terms.size(); ++k) {
    std::string later = result;
    for (size_t next = k + 1; next < terms.size(); ++next) later += terms[next].axes;
    y = multiplied(y, terms[k], later);
  }
  return y.arranged(result);
}

}  // namespace

Operators einsum_operators() { return {{"Einsum", einsum, "equation"}}; }

}  // namespace nntrainer::onnx
