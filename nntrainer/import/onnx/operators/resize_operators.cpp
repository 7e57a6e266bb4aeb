#include <algorithm>
#include <cmath>

#include "import/onnx/operators/operators.h"
#include "ops/elementwise.h"
#include "ops/gather.h"

namespace nntrainer::onnx {
namespace {

using Integers = std::vector<int64_t>;

/// Each is a pass over the result.
constexpr int64_t kMostTaps = 256;

struct Scaling {
  int64_t from, to;
  float factor;
};

std::string coordinate_mode(const Site& site) {
  std::string mode = site.text("coordinate_transformation_mode", "half_pixel");
  for (const std::string_view known :
       {"align_corners", "asymmetric", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
        "tf_half_pixel_for_nn"}) {
    if (mode == known) return mode;
  }
  throw unsupported("the mode ", mode);
}

float source_coordinate(const std::string& mode, const Scaling& scaling, int64_t position) {
  const auto i = static_cast<float>(position);
  const auto from = static_cast<float>(scaling.from);
  const auto to = static_cast<float>(scaling.to);
  if (mode == "asymmetric") return i / scaling.factor;
  if (mode == "tf_half_pixel_for_nn") return (i + 0.5F) / scaling.factor;
  if (mode == "align_corners") return scaling.to == 1 ? 0 : i * (from - 1) / (to - 1);
  if (mode == "pytorch_half_pixel" && scaling.to == 1) return 0;
  if (mode != "half_pixel_symmetric") return (i + 0.5F) / scaling.factor - 0.5F;
  const float shift = from / 2 * (1 - to / (scaling.factor * from));
  return static_cast<float>(shift + (i + 0.5) / scaling.factor - 0.5);
}

float nearest_cell(const Site& site, float coordinate, const Scaling& scaling) {
  const std::string mode = site.text("nearest_mode", "round_prefer_floor");
  // ONNX Runtime's name for what operator sets before 11 do.
  if (mode == "simple") return scaling.factor < 1 ? std::ceil(coordinate) : std::floor(coordinate);
  if (mode == "floor") return std::floor(coordinate);
  if (mode == "ceil") return std::ceil(coordinate);
  // A rounded factor puts a tie a little to either side.
  constexpr float kTie = 1e-6F;
  if (std::abs(coordinate - std::floor(coordinate) - 0.5F) > kTie) return std::round(coordinate);
  return mode == "round_prefer_ceil" ? std::ceil(coordinate) : std::floor(coordinate);
}

/// Cell i of the result reads `cells[i]` with `weights[i]`.
Value weighted_cells(Value x, int axis, const Integers& cells, const std::vector<float>& weights) {
  return gather(x, vector_value(x.graph(), cells), axis) *
         as_column(vector_value(x.graph(), weights), axis, x.rank());
}

/// Keys' cubic convolution, which is 0 from a distance of 2 on.
double cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * a : 0;
}

/// With a cubic filter, or one that `antialias` widens. Cells outside repeat the edge or are left
/// out.
Value filter_axis(const Site& site, Value x, int axis, const Scaling& scaling) {
  const bool is_cubic = site.text("mode", "") == "cubic";
  const double narrowing = site.integer("antialias", 0) != 0 ? std::min(scaling.factor, 1.0F) : 1;
  const double reach = std::ceil((is_cubic ? 2 : 1) / narrowing);
  if (2 * reach > kMostTaps) throw unsupported("a filter over more than ", kMostTaps, " cells");
  const auto taps = static_cast<int64_t>(2 * reach);
  const std::string coordinates = coordinate_mode(site);
  const double a = site.real("cubic_coeff_a", -0.75F);
  const bool excludes = site.integer("exclude_outside", 0) != 0;
  std::vector<Integers> cells(taps);
  std::vector<std::vector<float>> weights(taps);
  for (int64_t i = 0; i < scaling.to; ++i) {
    const double at = source_coordinate(coordinates, scaling, i);
    float total = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t cell = static_cast<int64_t>(std::floor(at)) - taps / 2 + 1 + tap;
      const double distance = std::abs(at - static_cast<double>(cell)) * narrowing;
      const double weight = is_cubic ? cubic_weight(distance, a) : std::max(1 - distance, 0.0);
      cells[tap].push_back(std::clamp<int64_t>(cell, 0, scaling.from - 1));
      total += weights[tap].emplace_back(excludes && cells[tap].back() != cell ? 0 : weight);
    }
    for (std::vector<float>& tap : weights) tap.back() /= total;
  }
  Value y = weighted_cells(x, axis, cells[0], weights[0]);
  for (int64_t tap = 1; tap < taps; ++tap)
    y = y + weighted_cells(x, axis, cells[tap], weights[tap]);
  return y;
}

Value resize_axis(const Site& site, Value x, int axis, const Scaling& scaling) {
  if (scaling.from < 1 || scaling.to < 1 || scaling.to > kLargestExtent)
    throw unsupported("resizing ", scaling.from, " cells to ", scaling.to);
  const bool nearest = site.text("mode", "nearest") == "nearest";
  if (!nearest && (site.text("mode", "") == "cubic" || site.integer("antialias", 0) != 0))
    return filter_axis(site, x, axis, scaling);
  const std::string coordinates = coordinate_mode(site);
  Integers below;
  Integers above;
  std::vector<float> shares;
  for (int64_t i = 0; i < scaling.to; ++i) {
    const float at = std::clamp(source_coordinate(coordinates, scaling, i), 0.0F,
                                static_cast<float>(scaling.from - 1));
    below.push_back(static_cast<int64_t>(nearest ? nearest_cell(site, at, scaling) : at));
    above.push_back(std::min(below.back() + 1, scaling.from - 1));
    shares.push_back(at - std::floor(at));
  }
  const Value low = gather(x, vector_value(site.graph(), below), axis);
  if (nearest) return low;
  const Value share = as_column(vector_value(site.graph(), shares), axis, x.rank());
  return low * (1 - share) + gather(x, vector_value(site.graph(), above), axis) * share;
}

Results resize(Site& site) {
  const std::string mode = site.text("mode", "nearest");
  if (mode != "nearest" && mode != "linear" && mode != "cubic") throw unsupported("mode = ", mode);
  if (site.text("keep_aspect_ratio_policy", "stretch") != "stretch")
    throw unsupported("a kept aspect ratio");
  coordinate_mode(site);  // which may crop an axis even where it keeps its size
  Value x = site.in();
  const Dims dims = site.batch().as_exported(x.dims());
  const std::vector<int> axes = listed_axes(site, site.size());
  const std::vector<float> factors = site.reals(2);
  const Dims sizes = factors.empty() ? site.list(3) : Dims();
  if (factors.size() + sizes.size() != axes.size())
    throw invalid("Resize needs a size for each axis");
  bool changes_size = false;
  for (size_t k = 0; k < axes.size(); ++k) {
    if (factors.empty() ? sizes[k] == dims[axes[k]] : factors[k] == 1) continue;
    const int64_t from = x.dim(axes[k]).value();
    const float factor = factors.empty()
                             ? static_cast<float>(sizes[k].value()) / static_cast<float>(from)
                             : factors[k];
    if (std::isnan(factor) || factor <= 0 || factor >= kLargestExtent)
      throw unsupported("resizing by ", factor);
    const int64_t to = factors.empty() ? sizes[k].value()
                                       : static_cast<int64_t>(static_cast<float>(from) * factor);
    x = edit_axis(x, axes[k], [&](Value source, int axis) {
      return resize_axis(site, source, axis, {from, to, factor});
    });
    changes_size = changes_size || to != from;
  }
  // As in ONNX Runtime and PyTorch, factors that change no size change nothing.
  return changes_size ? x : site.in();
}

}  // namespace

Operators resize_operators() {
  return {{"Resize", resize,
           "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
           "extrapolation_value keep_aspect_ratio_policy mode nearest_mode"}};
}

}  // namespace nntrainer::onnx
