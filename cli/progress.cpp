#include "progress.h"

#include <cmath>

#include "output.h"

namespace nntrainer::cli {
namespace {

constexpr int64_t kBarWidth = 16;
constexpr std::chrono::milliseconds kRedrawInterval(100);

std::string duration_text(double exact_seconds) {
  const int64_t seconds = std::llround(exact_seconds);
  if (seconds < 60) return cat(seconds, "s");
  return seconds < 3600 ? cat(seconds / 60, "m ", seconds % 60, "s")
                        : cat(seconds / 3600, "h ", seconds / 60 % 60, "m");
}

}  // namespace

void ProgressBar::update(const Progress& progress) {
  const Clock::time_point now = Clock::now();
  if (start_)
    samples_ += progress.samples - (progress.epoch == previous_.epoch ? previous_.samples : 0);
  if (start_) tokens_ += progress.tokens;
  previous_ = progress;
  if (!start_) start_ = now;
  if (samples_ == 0 || now - shown_ < kRedrawInterval) return;
  shown_ = now;
  const double seconds = std::chrono::duration<double>(now - *start_).count();
  const double speed = static_cast<double>(samples_) / seconds;
  const double shown = tokens_ > 0 ? static_cast<double>(tokens_) / seconds : speed;
  const int64_t filled = kBarWidth * progress.samples / progress.epoch_samples;
  const double left = static_cast<double>(progress.epochs - progress.epoch + 1) *
                          static_cast<double>(progress.epoch_samples) -
                      static_cast<double>(progress.samples);
  show_status(cat("epoch ", progress.epoch, "/", progress.epochs, " [", std::string(filled, '#'),
                  std::string(kBarWidth - filled, '.'), "] loss ", brief(progress.loss), "  ",
                  fixed(shown, shown < 10 ? 1 : 0), tokens_ > 0 ? " tokens/s  " : " samples/s  ",
                  duration_text(left / speed), " left"));
}

}  // namespace nntrainer::cli
