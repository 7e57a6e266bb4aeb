#include "text/tokens/added_tokens.h"

#include <algorithm>
#include <utility>

#include "text/unicode.h"

namespace nntrainer {
namespace {

bool is_word_character(std::string_view text, size_t at) {
  const std::string_view category = category_of(character_at(text, at).code);
  return category[0] == 'L' || category[0] == 'M' || category == "Nd" || category == "Nl" ||
         category == "Pc";
}

bool is_space_at(std::string_view text, size_t at) {
  return is_white_space(character_at(text, at).code);
}

}  // namespace

void AddedTokenFinder::add(const std::string& spelling, const AddedToken& token) {
  if (spelling.empty()) return;
  tokens_.emplace(spelling, &token);
  first_bytes_.set(static_cast<unsigned char>(spelling[0]));
}

std::pair<size_t, const AddedToken*> AddedTokenFinder::longest_at(const MarkedText& text,
                                                                  size_t first) const {
  std::pair<size_t, const AddedToken*> best{};
  bool is_only_text = false;
  for (size_t end = first + 1; end <= text.size(); ++end) {
    const std::string_view start = std::string_view(text.bytes).substr(first, end - first);
    const auto found = tokens_.lower_bound(start);
    if (found == tokens_.end() || !found->first.starts_with(start)) break;
    is_only_text |= (text.marks[end - 1] & kOnlyText) != 0;
    if (found->first.size() == start.size() && !(is_only_text && found->second->special))
      best = {end, found->second};
  }
  return best;
}

void AddedTokenFinder::split(
    const MarkedText& text,
    const std::function<void(size_t, size_t, const AddedToken*)>& visit) const {
  const std::string& bytes = text.bytes;
  size_t done = 0;
  for (size_t at = 0; at < bytes.size();) {
    auto [end, token] = first_bytes_[static_cast<unsigned char>(bytes[at])]
                            ? longest_at(text, at)
                            : std::pair<size_t, const AddedToken*>();
    size_t first = std::exchange(at, token != nullptr ? end : at + 1);
    if (token == nullptr) continue;
    if (token->single_word &&
        ((first > 0 && is_word_character(bytes, previous_character(bytes, first))) ||
         (end < bytes.size() && is_word_character(bytes, end)))) {
      continue;
    }
    while (token->lstrip && first > done && is_space_at(bytes, previous_character(bytes, first)))
      first = previous_character(bytes, first);
    while (token->rstrip && end < bytes.size() && is_space_at(bytes, end))
      end += character_at(bytes, end).bytes;
    if (first > done) visit(done, first, nullptr);
    visit(first, end, token);
    done = at = end;
  }
  if (done < bytes.size()) visit(done, bytes.size(), nullptr);
}

}  // namespace nntrainer
