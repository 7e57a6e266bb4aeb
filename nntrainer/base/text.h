#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace nntrainer {

/// The shortest decimal that reads back as `value`, in any locale.
std::string format_real(double value);
std::string format_real(float value);

template <typename T>
void append(std::string& text, const T& part) {
  if constexpr (std::is_same_v<T, char> || std::is_convertible_v<T, std::string_view>) {
    text += part;
  } else if constexpr (std::is_floating_point_v<T>) {
    text += format_real(part);
  } else if constexpr (std::is_integral_v<T>) {
    text += std::to_string(part);
  } else {
    text += to_string(part);
  }
}

/// Refers to anything that `append` takes. Its type is erased, so that the thousand messages of the
/// library do not each compile to a function of their own.
class TextPart {
 public:
  TextPart(const char* text) : part_(text) {}
  template <typename T>
    requires(!std::is_convertible_v<T, const char*>)
  TextPart(const T& part) : part_(&part), append_(append_as<T>) {}

  void append_to(std::string& text) const;

 private:
  template <typename T>
  static void append_as(std::string& text, const void* part) {
    append(text, *static_cast<const T*>(part));
  }

  const void* part_;
  void (*append_)(std::string&, const void*) = nullptr;  // null for a C string
};

using TextParts = std::initializer_list<TextPart>;

std::string concatenate(TextParts parts);

/// Joins text, numbers and anything that has a `to_string`.
template <typename... Parts>
[[gnu::always_inline]] inline std::string cat(const Parts&... parts) {
  return concatenate({parts...});
}

template <typename Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string text;
  std::string_view gap;
  for (const auto& part : parts) {
    text += gap;
    append(text, part);
    gap = separator;
  }
  return text;
}

/// Only such text survives in JSON, and so in a weights file.
bool is_utf8(std::string_view text);
/// ASCII only, whatever the locale.
std::string lower_case(std::string_view text);
std::string_view trim(std::string_view text);
/// The trimmed pieces between separators, empty ones included.
std::vector<std::string> split(std::string_view text, char separator);

/// The candidate that `word` is most likely a typo of, or empty if none is close.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);
/// "did you mean x?" if a candidate is close, else "use one of a, b, c".
std::string suggest(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace nntrainer
