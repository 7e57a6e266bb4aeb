#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "text/marked_text.h"

namespace nntrainer {

/// A value of a JSON document or of a template. Unlike `Json`, it keeps the order of members and
/// the marks of text, and can be built. Copies share their contents, which never change, except a
/// namespace's. The getters throw an Error for a value of another kind.
class Datum {
 public:
  enum class Kind : uint8_t {
    kUndefined,
    kNone,
    kBoolean,
    kInteger,
    kReal,
    kText,
    kList,
    kObject,
    kNamespace
  };
  using List = std::vector<Datum>;
  using Members = std::vector<std::pair<Datum, Datum>>;

  static constexpr int kMaxDepth = 64;
  /// Of `weight`.
  static constexpr int64_t kMaxWeight = 64 << 20;

  Datum() = default;
  Datum(std::nullptr_t) : kind_(Kind::kNone) {}
  Datum(bool value) : kind_(Kind::kBoolean), integer_(value ? 1 : 0) {}
  Datum(int64_t value) : kind_(Kind::kInteger), integer_(value) {}
  Datum(int value) : Datum(int64_t{value}) {}
  Datum(double value);
  Datum(MarkedText text);
  Datum(std::string_view text) : Datum(MarkedText(text)) {}
  Datum(const std::string& text) : Datum(MarkedText(text)) {}
  Datum(const char* text) : Datum(MarkedText(text)) {}
  Datum(List items);
  Datum(Members members);
  // Out of line, because they are used in so many places.
  Datum(const Datum& other);
  Datum(Datum&& other) noexcept;
  Datum& operator=(const Datum& other);
  Datum& operator=(Datum&& other) noexcept;
  ~Datum();

  /// `name` is what was looked for, for the message of a getter.
  static Datum undefined(std::string_view name);
  /// An object whose members a template may set. No container can hold one, so none holds itself.
  static Datum make_namespace(const Members& members);

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  /// Neither undefined nor none.
  bool is_given() const { return kind_ > Kind::kNone; }
  bool is_number() const { return kind_ >= Kind::kBoolean && kind_ <= Kind::kReal; }
  bool is_text() const { return is(Kind::kText); }
  bool is_list() const { return is(Kind::kList); }
  bool is_object() const { return is(Kind::kObject); }
  /// As in Python.
  bool is_true() const;
  /// About the bytes that going through all of it reads, counting shared parts each time.
  int64_t weight() const { return weight_; }

  int64_t integer() const;
  double real() const;
  const MarkedText& marked() const;
  const std::string& text() const { return marked().bytes; }
  const List& items() const;
  const Members& members() const;

  /// A member, which is undefined if this is no object or lacks it.
  Datum operator[](std::string_view key) const;
  /// `fallback` unless `is_given`.
  Datum or_else(const Datum& fallback) const { return is_given() ? *this : fallback; }
  /// A copy of this object with that member, or without it if `value` is undefined.
  Datum with(const Datum& key, const Datum& value) const;
  /// Of a namespace.
  void assign(const Datum& key, const Datum& value) const;
  /// With `mark` on all the text inside.
  Datum marked_as(Mark mark) const;

  /// As in Python. Marks do not count.
  bool operator==(const Datum& other) const;

  /// Throws an error that says what this is in place of `wanted`.
  [[noreturn]] void refuse(std::string_view wanted) const;

 private:
  void hold(const Datum& part);

  Kind kind_ = Kind::kUndefined;
  uint8_t depth_ = 0;
  int32_t weight_ = 16;
  int64_t integer_ = 0;  // or the bits of a real
  std::shared_ptr<void> body_;
};

}  // namespace nntrainer
