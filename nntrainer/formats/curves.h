#pragma once

#include <string>
#include <utility>
#include <vector>

namespace nntrainer {

/// The names are ours and go into the drawing as they are.
struct Curve {
  std::string_view name;
  std::string_view colour;
  std::vector<std::pair<double, double>> points{};  // epoch, value
};

struct Chart {
  std::string_view title;
  std::vector<Curve> curves;
};

/// An SVG document with the charts side by side. Curves and charts without points are left out.
std::string draw_charts(std::vector<Chart> charts);

}  // namespace nntrainer
