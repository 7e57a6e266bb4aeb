#include "language/generation/answer_text.h"

#include <algorithm>

#include "text/unicode.h"

namespace nntrainer::language {

std::string AnswerText::add(std::string_view bytes, bool last) {
  if (has_stopped_) return {};
  unfinished_ += bytes;
  held_ += take_whole_characters(unfinished_, last);
  size_t certain = held_.size();
  for (const std::string& stop : stops_) certain = std::min(certain, held_.find(stop));
  has_stopped_ = certain < held_.size();
  for (size_t at = 0; at < certain && !has_stopped_ && !last; ++at) {
    const std::string_view rest = std::string_view(held_).substr(at);
    if (std::ranges::any_of(stops_,
                            [&](const std::string& stop) { return stop.starts_with(rest); }))
      certain = at;
  }
  std::string piece = held_.substr(0, certain);
  held_.erase(0, certain);
  return piece;
}

}  // namespace nntrainer::language
