#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/keys/description.h"

namespace nntrainer {

/// What a key's value must look like. Lists are comma separated.
enum class Kind {
  kText,         // kept as written: paths
  kName,         // lower-cased
  kNames,        // a list, lower-cased
  kChoice,       // one of `Key::choices`
  kFlag,         // true, false, 1 or 0
  kInteger,      // any 64-bit integer
  kIndex,        // 0 to 2^31 - 1
  kIndices,      // a list of those
  kCount,        // 1 to 2^31 - 1
  kCounts,       // a list of those
  kPair,         // a count for height and width, or one for both
  kShape,        // one to four counts joined by ':'
  kSampleShape,  // likewise, or 1:-1:COLUMNS
  kReal,         // finite as a float32
  kReals,        // a list of those
  kPositive,     // above 0
  kNonNegative,  // 0 or more
  kFraction,     // from 0, below 1
  kBytes,        // a size such as 96M, where K, M and G are powers of 1024
};

inline constexpr std::string_view kRequired = "required";
inline constexpr std::string_view kOptional;

/// A key is declared once. Checking, typo hints and the reference pages all read this.
struct Key {
  std::string_view name;
  Kind kind;
  std::string_view fallback;  // the default as a user would write it, kRequired or kOptional
  std::string_view help;
  std::string_view choices{};  // space separated
};

using Keys = std::vector<Key>;
/// Where both have a key, the one in `keys` stays.
Keys operator+(Keys keys, const Keys& more);

/// Throws unless `key` is among `keys` and `value` suits it.
void check_entry(const Keys& keys, std::string_view key, std::string_view value);

/// Whole-string parsers: junk, overflow, NaN and infinity are errors.
int64_t parse_integer(std::string_view text);
double parse_real(std::string_view text);

/// A section that has been checked against its keys, so the getters do not fail on user input.
/// They give the default of an absent key; ask `has` first for a `kOptional` one.
class Properties {
 public:
  Properties(Section section, Keys keys);

  const Section& section() const { return section_; }
  /// Whether the user gave the key.
  bool has(std::string_view key) const { return section_.find(key) != nullptr; }

  /// As written, or empty if absent with no default.
  std::string text(std::string_view key) const;
  /// For kName and kChoice.
  std::string word(std::string_view key) const;
  std::vector<std::string> words(std::string_view key) const;
  bool flag(std::string_view key) const;
  /// Also for kBytes.
  int64_t integer(std::string_view key) const;
  std::vector<int64_t> integers(std::string_view key) const;
  std::array<int64_t, 2> pair(std::string_view key) const;
  /// N, C, H, W: right-aligned, with 1 for the missing ones.
  std::array<int64_t, 4> shape(std::string_view key) const;
  double real(std::string_view key) const;
  std::vector<double> reals(std::string_view key) const;

  /// "model.ini:14 [conv2]: key = value" followed by `parts`.
  template <typename... Parts>
  [[gnu::always_inline]] Error error(std::string_view key, const Parts&... parts) const {
    return error_of_parts(key, {parts...});
  }

 private:
  Error error_of_parts(std::string_view key, TextParts parts) const;
  const Key& declared(std::string_view key) const;

  Section section_;
  Keys keys_;
};

}  // namespace nntrainer
