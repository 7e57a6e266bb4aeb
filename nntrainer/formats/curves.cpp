#include "formats/curves.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace nntrainer {
namespace {

constexpr int kChartWidth = 460;
constexpr int kChartHeight = 320;
constexpr int kLeft = 64;
constexpr int kRight = 440;
constexpr int kTop = 40;
constexpr int kBottom = 276;
constexpr size_t kMostDots = 40;

/// From one round number to another, in about five steps of 1, 2 or 5 times a power of ten.
struct Axis {
  double step;
  int64_t first;
  int64_t last;

  Axis(double low, double high, double least_step) {
    const double wanted = std::max((high - low) / 5, least_step);
    const double power = std::pow(10, std::floor(std::log10(wanted)));
    step = power * (wanted <= power ? 1 : wanted <= 2 * power ? 2 : wanted <= 5 * power ? 5 : 10);
    first = static_cast<int64_t>(std::floor(low / step));
    last = std::max(first + 1, static_cast<int64_t>(std::ceil(high / step)));
  }

  double tick(int64_t k) const { return static_cast<double>(k) * step; }
  float place(double value, int from, int to) const {
    const double share = (value - tick(first)) / (tick(last) - tick(first));
    return static_cast<float>(std::round(10 * (from + share * (to - from))) / 10);
  }
};

template <typename X, typename Y>
std::string label(X x, Y y, std::string_view anchor, std::string_view text,
                  std::string_view colour = "#333") {
  return cat("<text x='", x, "' y='", y, "' text-anchor='", anchor, "' fill='", colour, "'>", text,
             "</text>\n");
}

std::string draw_axes(const Axis& x, const Axis& y) {
  std::string svg = label((kLeft + kRight) / 2, kBottom + 36, "middle", "epoch");
  for (int64_t k = x.first; k <= x.last; ++k)
    svg += label(x.place(x.tick(k), kLeft, kRight), kBottom + 18, "middle",
                 cat(std::llround(x.tick(k))));
  for (int64_t k = y.first; k <= y.last; ++k) {
    const float height = y.place(y.tick(k), kBottom, kTop);
    svg += cat("<path d='M", kLeft, " ", height, "H", kRight, "' stroke='#ddd'/>\n");
    svg += label(kLeft - 6, height + 4, "end", cat(static_cast<float>(y.tick(k))));
  }
  return svg;
}

std::string draw_curve(const Curve& curve, const Axis& x, const Axis& y) {
  std::string points;
  std::string dots;
  for (const auto& [epoch, value] : curve.points) {
    const float left = x.place(epoch, kLeft, kRight);
    const float top = y.place(value, kBottom, kTop);
    points += cat(left, ",", top, " ");
    if (curve.points.size() <= kMostDots)
      dots += cat("<circle cx='", left, "' cy='", top, "' r='3' fill='", curve.colour, "'/>\n");
  }
  return cat("<polyline fill='none' stroke-width='2' stroke='", curve.colour, "' points='", points,
             "'/>\n", dots);
}

std::string draw_chart(const Chart& chart) {
  std::vector<double> epochs;
  std::vector<double> values;
  for (const Curve& curve : chart.curves) {
    for (const auto& [epoch, value] : curve.points) {
      epochs.push_back(epoch);
      values.push_back(value);
    }
  }
  const auto [first, last] = std::minmax_element(epochs.begin(), epochs.end());
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  const Axis x(*first, *last, 1);
  const Axis y(*low, *high, std::max(std::abs(*high) * 1e-3, 1e-30));
  std::string svg = label(kLeft, kTop - 16, "start", chart.title) + draw_axes(x, y);
  int legend = kRight;
  for (const Curve& curve : chart.curves) {
    svg += draw_curve(curve, x, y) + label(legend, kTop - 16, "end", curve.name, curve.colour);
    legend -= 80;
  }
  return svg;
}

}  // namespace

std::string draw_charts(std::vector<Chart> charts) {
  std::string body;
  int width = 0;
  for (Chart& chart : charts) {
    std::erase_if(chart.curves, [](const Curve& curve) { return curve.points.empty(); });
    if (chart.curves.empty()) continue;
    body += cat("<g transform='translate(", width, ")'>\n", draw_chart(chart), "</g>\n");
    width += kChartWidth;
  }
  return cat("<svg xmlns='http://www.w3.org/2000/svg' width='", std::max(width, kChartWidth),
             "' height='", kChartHeight, "' font-family='sans-serif' font-size='12'>\n",
             "<rect width='100%' height='100%' fill='white'/>\n", body, "</svg>\n");
}

}  // namespace nntrainer
