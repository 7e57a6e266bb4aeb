#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace nntrainer {

/// One `key = value`, as text.
struct Entry {
  std::string key;  // lower case
  std::string value;
  int line = 0;  // 0 if it came from a call or the command line
};

/// The settings of one layer, or of the model, its optimizer or a data set.
struct Section {
  std::string name;  // as the user spelt it; compare with `is`
  std::vector<Entry> entries{};
  std::string file{};  // empty if it came from a call
  int line = 0;

  bool is(std::string_view other_name) const;
  const Entry* find(std::string_view key) const;
  /// Replaces any earlier value.
  void set(std::string_view key, std::string_view value);
  void erase(std::string_view key);
  /// "model.ini:14 [conv2]", with the line of `key` if it has one and else that of the header.
  std::string place(std::string_view key = {}) const;
};

/// Where the numbers of an input or a label lie: (x - offset) / scale is near 1 in size.
/// Each list has one number, or one for each position on the last axis.
struct Measurement {
  std::vector<double> offset;
  std::vector<double> scale;

  bool operator==(const Measurement& other) const = default;
};

/// By `Port::measured_as`.
using Measurements = std::map<std::string, Measurement>;

/// Where each class lies among the features of a head, as text that only the classes library reads.
using StoredStatistics = std::shared_ptr<const std::string>;

/// A model as text, before any of it is checked. INI files and API calls both produce one.
struct Description {
  std::vector<Section> sections;
  std::string file{};       // for messages; empty if it came from calls
  std::string directory{};  // that relative paths start from; empty for the current one
  /// Of the training samples. They come and go with the weights, never with the model file.
  Measurements measurements{};
  std::string input_shape{};      // likewise, for a first layer that leaves its own out
  StoredStatistics statistics{};  // likewise; only `reject` reads them

  const Section* find(std::string_view name) const;
  /// Adds the section if it is missing.
  Section& section(std::string_view name);
  /// The sections that are not reserved for settings, in order.
  std::vector<Section> layers() const;
};

/// True for `model`, `optimizer` and the other sections that are not layers.
bool is_reserved_section(std::string_view name);

}  // namespace nntrainer
