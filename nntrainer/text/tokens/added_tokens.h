#pragma once

#include <bitset>
#include <functional>
#include <map>

#include "text/marked_text.h"

namespace nntrainer {

/// On the bytes of a user's text, in which no special token is found.
inline constexpr Mark kOnlyText = 1;

/// A token that is found in the text before the rest is split into words.
struct AddedToken {
  int32_t id;
  std::string content;
  bool special = true;  // it structures a conversation, and is no part of a text
  bool normalized = false;
  bool single_word = false;
  bool lstrip = false;  // it takes the white space before it
  bool rstrip = false;
};

class AddedTokenFinder {
 public:
  /// `token` must outlive this object.
  void add(const std::string& spelling, const AddedToken& token);

  /// Gives `visit` each stretch of `text` in turn, with its token or else null. The leftmost token
  /// wins, and then the longest.
  void split(
      const MarkedText& text,
      const std::function<void(size_t first, size_t end, const AddedToken* token)>& visit) const;

 private:
  std::pair<size_t, const AddedToken*> longest_at(const MarkedText& text, size_t first) const;

  std::map<std::string, const AddedToken*, std::less<>> tokens_;
  std::bitset<256> first_bytes_;
};

}  // namespace nntrainer
