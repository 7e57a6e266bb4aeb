#include "base/keys/description.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace nntrainer {

bool Section::is(std::string_view other_name) const {
  return name.size() == other_name.size() && lower_case(name) == lower_case(other_name);
}

const Entry* Section::find(std::string_view key) const {
  for (const Entry& entry : entries) {
    if (entry.key == key) return &entry;
  }
  return nullptr;
}

void Section::set(std::string_view key, std::string_view value) {
  Entry entry{lower_case(key), std::string(value)};
  erase(entry.key);
  entries.push_back(std::move(entry));
}

void Section::erase(std::string_view key) {
  std::erase_if(entries, [&](const Entry& entry) { return entry.key == key; });
}

std::string Section::place(std::string_view key) const {
  const Entry* entry = find(key);
  const int at = entry != nullptr ? entry->line : line;
  if (file.empty()) return cat("[", name, "]");
  return at > 0 ? cat(file, ":", at, " [", name, "]") : cat(file, " [", name, "]");
}

const Section* Description::find(std::string_view name) const {
  for (const Section& section : sections) {
    if (section.is(name)) return &section;
  }
  return nullptr;
}

Section& Description::section(std::string_view name) {
  for (Section& section : sections) {
    if (section.is(name)) return section;
  }
  return sections.emplace_back(Section{.name = std::string(name), .file = file});
}

std::vector<Section> Description::layers() const {
  std::vector<Section> layers;
  for (const Section& section : sections) {
    if (!is_reserved_section(section.name)) layers.push_back(section);
  }
  return layers;
}

bool is_reserved_section(std::string_view name) {
  constexpr std::array<std::string_view, 7> kReserved = {
      "model",    "optimizer", "learningratescheduler", "train_set", "valid_set",
      "test_set", "dataset"};
  return std::find(kReserved.begin(), kReserved.end(), lower_case(name)) != kReserved.end();
}

}  // namespace nntrainer
