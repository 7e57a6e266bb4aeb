#include "data/samples/sections.h"

#include <filesystem>

#include "base/system/file.h"

namespace nntrainer {
namespace {

/// Those that the other data sections take over from [train_set].
Keys reading_keys() {
  return {
      {"label_column", Kind::kText, kOptional,
       "a table's label columns, by name or by number from 1; by default the last"},
      {"ignore_columns", Kind::kText, kOptional, "columns to leave out, such as ids or times"},
      {"group_column", Kind::kText, kOptional, "rows with the same value here are one recording"},
      {"header", Kind::kFlag, kOptional, "whether a row names the columns; by default detected"},
      {"delimiter", Kind::kChoice, kOptional, "between a table's cells; by default detected",
       "comma semicolon tab pipe space"},
      {"decimal", Kind::kChoice, kOptional, "the decimal mark; by default detected", "point comma"},
      {"encoding", Kind::kText, kOptional,
       "of a table or text without a byte order mark, such as windows-1252; by default UTF-8"},
      {"text_column", Kind::kText, kOptional,
       "the column or JSON key that holds the text, if several could"},
      {"max_length", Kind::kCount, kOptional,
       "the most tokens in a sample; by default the model's context, and 512 for a text file's "
       "windows"},
      {"too_long", Kind::kChoice, "error",
       "what becomes of a longer chat; an encoder's text is cut", "error cut skip"},
  };
}

std::string beside_model(const Description& description, const Entry& entry,
                         const std::string& path) {
  return entry.line > 0 ? (std::filesystem::path(description.directory) / path).string() : path;
}

}  // namespace

Keys dataset_keys() {
  const Keys keys = {
      {"type", Kind::kChoice, "file", "has no effect: the path tells the kind", "file dir"},
      {"path", Kind::kText, kOptional, "the samples; a list for a model with several inputs"},
      {"labels", Kind::kText, kOptional, "the labels, if they have files of their own"},
      {"buffer_size", Kind::kCount, kOptional, "has no effect"},
  };
  return keys + reading_keys();
}

Keys train_set_keys() {
  return {
      {"shuffle", Kind::kFlag, "true", "gives each epoch another seeded order"},
      {"valid_split", Kind::kFraction, "0",
       "the share of samples kept for validation, in place of a [valid_set]"},
      {"classes", Kind::kText, kOptional,
       "the class names in the order of the outputs; by default sorted"},
      {"standardize", Kind::kFlag, "false",
       "gives each column or channel mean 0 and deviation 1 over the training samples"},
      {"mean", Kind::kReals, kOptional, "subtracted from each channel or column, or one for all"},
      {"std", Kind::kReals, kOptional, "then divides each channel or column, or one for all"},
      {"resize", Kind::kFlag, "false",
       "resizes images in arrays to the input and widens grey to RGB, as for image files"},
      {"window", Kind::kCount, kOptional,
       "makes a sample of that many consecutive rows, with the label of the last"},
      {"missing", Kind::kChoice, "error", "what becomes of an empty cell or a NaN",
       "error mean previous drop"},
      {"label", Kind::kChoice, kOptional,
       "makes each sample its own label, and its loss an output called score", "input"},
      {"sample_rate", Kind::kCount, kOptional,
       "that audio files are resampled to; by default that of a mel_spectrogram layer"},
      {"window_stride", Kind::kCount, "1", "rows from one window to the next"},
  };
}

Properties data_section(const Description& description, Section section) {
  static const Keys kTrainSetKeys = dataset_keys() + train_set_keys();
  if (section.is("train_set")) return {std::move(section), kTrainSetKeys};
  for (const Key& key : train_set_keys()) {
    if (section.find(key.name) == nullptr) continue;
    throw invalid(key.name, " belongs under [train_set], from where it applies to all samples")
        .at(section.place(key.name));
  }
  if (const Section* train_set = description.find("train_set")) {
    for (const Key& key : reading_keys()) {
      const Entry* entry = train_set->find(key.name);
      if (entry != nullptr && section.find(key.name) == nullptr) section.entries.push_back(*entry);
    }
  }
  return {std::move(section), dataset_keys()};
}

Properties data_section(const Description& description, std::string_view name) {
  const Section* own = description.find(name);
  return data_section(
      description,
      own != nullptr ? *own : Section{.name = std::string(name), .file = description.file});
}

void check_data_sections(const Description& description) {
  for (const std::string_view name : {"train_set", "valid_set", "test_set"})
    data_section(description, name);
}

std::string path_of(const Description& description, const Properties& keys, std::string_view key) {
  const Entry* entry = keys.section().find(key);
  return entry == nullptr ? "" : beside_model(description, *entry, entry->value);
}

std::vector<std::string> paths_of(const Description& description, const Properties& keys,
                                  std::string_view key) {
  const Entry* entry = keys.section().find(key);
  if (entry == nullptr) return {};
  const auto locate = [&](const std::string& path) {
    const std::string beside = beside_model(description, *entry, path);
    return !path_exists(beside) && path_exists(path) ? path : beside;
  };
  // A comma may be part of a name.
  if (path_exists(locate(entry->value))) return {locate(entry->value)};
  std::vector<std::string> paths = split(entry->value, ',');
  for (std::string& path : paths) path = locate(path);
  return paths;
}

}  // namespace nntrainer
