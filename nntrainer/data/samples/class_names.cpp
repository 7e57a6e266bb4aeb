#include "data/samples/class_names.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/json.h"
#include "base/system/optional_library.h"

namespace nntrainer {

std::string composed(const std::string& name) {
  // Nothing below U+0300 changes.
  if (std::ranges::all_of(name, [](unsigned char byte) { return byte < 0xcc; })) return name;
  const auto* library = library_if_present<UnicodeLibrary>();
  return library != nullptr ? library->composed(name) : name;
}

int64_t ClassNumbers::number_of(const std::string& name) {
  if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
  if (name.empty()) throw invalid("the label is empty; fill it in or remove the row");
  if (name.size() > kMaxClassNameBytes)
    throw invalid("the class name is longer than the limit of ", kMaxClassNameBytes, " bytes");
  if (!is_utf8(name) || name.find('\0') != std::string::npos) {
    throw invalid("the class name ", to_json(name),
                  " is not UTF-8 text, so the weights could not keep it; write it in UTF-8");
  }
  if (names_.size() == kMaxClassNames)
    throw invalid("there are more class names than the limit of ", kMaxClassNames);
  const auto [found, is_new] = numbers_.emplace(composed(name), names_.size());
  if (is_new) names_.push_back(found->first);
  return numbers_[name] = found->second;
}

std::optional<int64_t> whole_number(std::string_view name) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  if (error != std::errc() || end != name.data() + name.size()) return std::nullopt;
  return number;
}

void sort_class_names(std::vector<std::string>& names) {
  const bool numbers = std::all_of(names.begin(), names.end(),
                                   [](const std::string& name) { return whole_number(name); });
  std::sort(names.begin(), names.end(), [&](const std::string& a, const std::string& b) {
    return numbers && whole_number(a) != whole_number(b) ? whole_number(a) < whole_number(b)
                                                         : a < b;
  });
}

std::string class_name(const std::vector<std::string>& names, int64_t index) {
  return index < static_cast<int64_t>(names.size()) ? names[index] : cat(index);
}

int64_t chosen_class(const float* outputs, int64_t width) {
  if (width == 1) return *outputs >= 0.5F ? 1 : 0;
  return std::max_element(outputs, outputs + width) - outputs;
}

size_t class_room(const Field& label) { return std::max<int64_t>(2, decision_width(label.shape)); }

std::string too_many_classes(const std::vector<std::string>& names, const Field& label) {
  return cat("there are ", names.size(), " classes (", some_of(names), "), but ", label.name,
             " has room for ", class_room(label),
             "; correct the names, or give that layer unit = ", names.size());
}

std::string some_of(const std::vector<std::string>& names) {
  constexpr size_t kShown = 12;
  if (names.size() <= kShown) return join(names, ", ");
  return cat(join(std::span(names).first(kShown), ", "), " and ", names.size() - kShown, " more");
}

}  // namespace nntrainer
