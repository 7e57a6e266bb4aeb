#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/samples/dataset.h"

namespace nntrainer {

inline constexpr size_t kMaxClassNames = 100'000;
inline constexpr size_t kMaxClassNameBytes = 255;

/// The optional library with Unicode's tables, as `optional_library` gives it.
struct UnicodeLibrary {
  static constexpr std::string_view kLibrary = "unicode";
  static constexpr std::string_view kJob = "normal forms";
  std::string (*composed)(const std::string& text);
};

/// In normal form C, since macOS and some keyboards write a letter and its accent apart. An
/// application that ships without that library keeps its names as it spells them.
std::string composed(const std::string& name);

/// Numbers names in the order in which they first come, whatever their normal form.
class ClassNumbers {
 public:
  int64_t number_of(const std::string& name);
  const std::vector<std::string>& names() const { return names_; }

 private:
  std::map<std::string, int64_t> numbers_;
  std::vector<std::string> names_;
};

/// Of a name such as "7".
std::optional<int64_t> whole_number(std::string_view name);
/// By value if all are whole numbers, else by their bytes, as scikit-learn and torchvision do.
void sort_class_names(std::vector<std::string>& names);
/// Its number, if it has no name.
std::string class_name(const std::vector<std::string>& names, int64_t index);
/// The class that `width` competing outputs pick. A single output picks 1 from 0.5 up.
int64_t chosen_class(const float* outputs, int64_t width);

/// How many classes a model's label can tell apart. One output tells two.
size_t class_room(const Field& label);
std::string too_many_classes(const std::vector<std::string>& names, const Field& label);

/// The first few names, for a message.
std::string some_of(const std::vector<std::string>& names);

}  // namespace nntrainer
