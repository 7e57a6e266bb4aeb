#include "arena_plot.h"

#include <algorithm>
#include <array>

#include "output.h"

namespace nntrainer::cli {
namespace {

constexpr double kLeft = 90;
constexpr double kTop = 40;
constexpr double kWidth = 840;
constexpr double kHeight = 420;

enum Use { kForward, kBackward, kScratch, kJoined };

struct Legend {
  std::string_view name;
  std::string_view colour;
};

constexpr std::array<Legend, 4> kLegend = {{{"forward", "#4477aa"},
                                            {"backward or recomputed", "#ee6677"},
                                            {"scratch", "#ccbb44"},
                                            {"gathered from parts", "#228833"}}};

std::string rectangle(double x, double y, double width, double height, std::string_view fill) {
  return cat("<rect x='", fixed(x, 2), "' y='", fixed(y, 2), "' width='", fixed(width, 2),
             "' height='", fixed(height, 2), "' fill='", fill,
             "' stroke='white' stroke-width='0.3'/>\n");
}

std::string label(double x, double y, std::string_view anchor, std::string_view text) {
  return cat("<text x='", fixed(x, 0), "' y='", fixed(y, 0), "' text-anchor='", anchor, "'>", text,
             "</text>\n");
}

class Drawing {
 public:
  Drawing(size_t steps, int64_t bytes)
      : step_width_(kWidth / static_cast<double>(std::max<size_t>(steps, 1))),
        byte_height_(kHeight / static_cast<double>(std::max<int64_t>(bytes, 1))) {}

  std::string box(const Buffer& buffer, Use use) const {
    const double left = buffer.first * step_width_;
    return rectangle(
        kLeft + left,
        kTop + kHeight - static_cast<double>(buffer.offset + buffer.bytes) * byte_height_,
        std::min((buffer.last + 1) * step_width_, kWidth) - left,
        static_cast<double>(buffer.bytes) * byte_height_, kLegend[use].colour);
  }

  std::string boxes(const Plan& plan, int first_step, int64_t first_byte) const {
    std::string svg;
    for (int index = 0; index < static_cast<int>(plan.buffers.size()); ++index) {
      const Buffer& buffer = plan.buffers[index];
      const bool forward = plan.schedule.instructions[buffer.first].origin.phase == Phase::kForward;
      const Use use = forward ? kForward : kBackward;
      svg += box({buffer.bytes, buffer.first + first_step, buffer.last + first_step,
                  buffer.offset + first_byte},
                 plan.steps[buffer.first].scratch_buffer == index ? kScratch : use);
    }
    return svg;
  }

 private:
  double step_width_;
  double byte_height_;
};

}  // namespace

std::string arena_svg(const StagedPlan& plan) {
  const int part_steps = plan.parts ? static_cast<int>(plan.parts->plan.steps.size()) : 0;
  const int steps = part_steps + static_cast<int>(plan.last.steps.size());
  const Drawing drawing(steps, plan.arena_bytes);
  std::string svg =
      "<svg xmlns='http://www.w3.org/2000/svg' width='960' height='510' font-family='sans-serif' "
      "font-size='13'>\n";
  svg += rectangle(0, 0, 960, 510, "white") + rectangle(kLeft, kTop, kWidth, kHeight, "#f2f2f2");
  if (plan.parts) {
    svg += drawing.box({plan.joined_bytes, 0, steps}, kJoined) +
           drawing.boxes(plan.parts->plan, 0, plan.joined_bytes);
  }
  svg += drawing.boxes(plan.last, part_steps, plan.joined_bytes);
  for (int tick = 0; tick <= 4; ++tick) {
    svg += label(kLeft - 8, kTop + kHeight * (4 - tick) / 4 + 4, "end",
                 byte_size(plan.arena_bytes * tick / 4));
    svg += label(kLeft + kWidth * tick / 4, kTop + kHeight + 18, "middle", cat(steps * tick / 4));
  }
  const std::string repeats =
      plan.parts ? cat("; the first ", part_steps, " repeat for each part of the batch") : "";
  svg += label(kLeft + kWidth / 2, kTop + kHeight + 40, "middle", cat("instructions", repeats));
  double x = kLeft;
  for (const Legend& entry : kLegend) {
    svg += rectangle(x, 14, 14, 14, entry.colour) + label(x + 20, 26, "start", entry.name);
    x += kWidth / kLegend.size();
  }
  return svg + "</svg>\n";
}

}  // namespace nntrainer::cli
