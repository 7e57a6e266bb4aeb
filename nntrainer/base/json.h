#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace nntrainer {

/// A JSON value that has been read. The getters throw an Error for a value of another kind.
/// This header keeps the JSON library, which is slow to compile, in one source file.
class Json {
 public:
  /// Throws for bad syntax, a repeated key or more than 16 levels of nesting.
  static Json parse(std::string_view text);

  bool is_null() const;
  /// True also for a key whose value is null.
  bool has(std::string_view key) const;
  Json operator[](std::string_view key) const;
  std::vector<std::pair<std::string, Json>> members() const;
  std::vector<Json> items() const;
  std::string text() const;
  bool boolean() const;
  int64_t integer() const;
  double real() const;
  std::vector<double> reals() const;

 private:
  explicit Json(std::shared_ptr<const void> value) : value_(std::move(value)) {}

  std::shared_ptr<const void> value_;  // keeps the whole document alive
};

/// Bytes that are not UTF-8 become U+FFFD.
std::string to_json(std::string_view text);
/// Reads back exactly. What is not finite becomes null.
std::string to_json(double number);

/// Builds the text of an object, on one line and with its members in the order given.
class JsonObject {
 public:
  template <typename T>
  JsonObject& add(std::string_view key, const T& value);

  friend std::string to_string(const JsonObject& object) { return "{" + object.members_ + "}"; }

 private:
  std::string members_;
};

inline std::string to_json(const JsonObject& object) { return to_string(object); }

template <typename T>
  requires std::is_integral_v<T>
std::string to_json(T number) {
  if constexpr (std::is_same_v<T, bool>) return number ? "true" : "false";
  return std::to_string(number);
}

template <typename T>
std::string to_json(const std::vector<T>& items) {
  std::string text;
  for (const T& item : items) text += (text.empty() ? "" : ",") + to_json(item);
  return "[" + text + "]";
}

template <typename T>
JsonObject& JsonObject::add(std::string_view key, const T& value) {
  members_ += (members_.empty() ? "" : ",") + to_json(key) + ":" + to_json(value);
  return *this;
}

}  // namespace nntrainer
