#include "tensor/zip.h"

#include <cmath>
#include <limits>

#include "tensor/evaluate.h"

namespace nntrainer {
namespace {

bool agree(double left, double right, double apart, const Tolerance& tolerance) {
  if (std::isnan(left) || std::isnan(right)) {
    return tolerance.nan_equals_nan && std::isnan(left) && std::isnan(right);
  }
  return apart == 0 || (std::isfinite(apart) &&
                        apart <= tolerance.absolute + tolerance.relative * std::abs(right));
}

std::string describe(const Difference& difference) {
  return cat("(", join(difference.index, ", "), "): ", difference.left, " against ",
             difference.right);
}

}  // namespace

Comparison compare(const NumberReader& left, const NumberReader& right,
                   const Tolerance& tolerance) {
  Comparison comparison;
  zip(left, right, [&](const Index& index, Scalar a, Scalar b) {
    const double apart = distance(a, b);
    if (agree(a, b, apart, tolerance)) return;
    const Difference difference{
        index, a, b, std::isnan(apart) ? std::numeric_limits<double>::infinity() : apart};
    if (comparison.differing++ == 0) comparison.first = comparison.worst = difference;
    if (difference.distance > comparison.worst->distance) comparison.worst = difference;
  });
  return comparison;
}

std::string to_string(const Comparison& comparison) {
  if (comparison.agrees()) return "all elements agree";
  return cat(comparison.differing,
             comparison.differing == 1 ? " element differs" : " elements differ", "; first at ",
             describe(*comparison.first), "; worst at ", describe(*comparison.worst));
}

bool Tensor::operator==(const Tensor& other) const {
  if (empty() || other.empty()) return empty() && other.empty();
  return dtype_ == other.dtype_ && same_extents(shape_, other.shape_) &&
         compare(*this, NumberReader(shape_, other), {.absolute = 1e-5}).agrees();
}

}  // namespace nntrainer
