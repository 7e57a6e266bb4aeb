#include "text/datum.h"

#include <algorithm>
#include <bit>

#include "base/error.h"

namespace nntrainer {
namespace {

int32_t checked_weight(int64_t weight) {
  if (weight > Datum::kMaxWeight)
    throw invalid("a value is past the limit of ", Datum::kMaxWeight, " bytes");
  return static_cast<int32_t>(weight);
}

void set_member(Datum::Members& members, const Datum& key, const Datum& value) {
  const auto found = std::ranges::find(members, key, &std::pair<Datum, Datum>::first);
  if (found == members.end()) return static_cast<void>(members.emplace_back(key, value));
  found->second = value;
}

}  // namespace

Datum::Datum(const Datum& other) = default;
Datum::Datum(Datum&& other) noexcept = default;
Datum& Datum::operator=(const Datum& other) = default;
Datum& Datum::operator=(Datum&& other) noexcept = default;
Datum::~Datum() = default;

Datum::Datum(double value) : kind_(Kind::kReal), integer_(std::bit_cast<int64_t>(value)) {}

Datum::Datum(MarkedText text)
    : kind_(Kind::kText),
      weight_(checked_weight(16 + std::ssize(text.bytes))),
      body_(std::make_shared<MarkedText>(std::move(text))) {}

Datum::Datum(List items) : kind_(Kind::kList) {
  for (const Datum& item : items) hold(item);
  body_ = std::make_shared<List>(std::move(items));
}

Datum::Datum(Members members) : kind_(Kind::kObject) {
  for (const auto& [key, value] : members) {
    hold(key);
    hold(value);
  }
  body_ = std::make_shared<Members>(std::move(members));
}

void Datum::hold(const Datum& part) {
  if (part.is(Kind::kNamespace)) throw invalid("a namespace cannot be stored in another value");
  if (part.depth_ >= kMaxDepth) throw invalid("a value is nested more than ", kMaxDepth, " deep");
  depth_ = std::max<uint8_t>(depth_, part.depth_ + 1);
  weight_ = checked_weight(int64_t{weight_} + part.weight_);
}

Datum Datum::undefined(std::string_view name) {
  Datum absent;
  absent.body_ = std::make_shared<std::string>(name.substr(0, 100));
  return absent;
}

Datum Datum::make_namespace(const Members& members) {
  Datum made(members);
  made.kind_ = Kind::kNamespace;
  return made;
}

void Datum::refuse(std::string_view wanted) const {
  constexpr const char* kNames[] = {"nothing",        "null",      "true or false",
                                    "a whole number", "a number",  "text",
                                    "a list",         "an object", "a namespace"};
  if (is(Kind::kUndefined) && body_)
    throw invalid(*static_cast<const std::string*>(body_.get()), " is missing");
  throw invalid("there is ", kNames[static_cast<int>(kind_)], " in place of ", wanted);
}

bool Datum::is_true() const {
  if (is_number()) return real() != 0;
  if (is_text()) return !text().empty();
  if (is_list()) return !items().empty();
  return is_object() ? !members().empty() : is_given();
}

int64_t Datum::integer() const {
  if (!is(Kind::kInteger) && !is(Kind::kBoolean)) refuse("a whole number");
  return integer_;
}

double Datum::real() const {
  if (!is_number()) refuse("a number");
  return is(Kind::kReal) ? std::bit_cast<double>(integer_) : static_cast<double>(integer_);
}

const MarkedText& Datum::marked() const {
  if (!is_text()) refuse("text");
  return *static_cast<const MarkedText*>(body_.get());
}

const Datum::List& Datum::items() const {
  if (!is_list()) refuse("a list");
  return *static_cast<const List*>(body_.get());
}

const Datum::Members& Datum::members() const {
  if (kind_ < Kind::kObject) refuse("an object");
  return *static_cast<const Members*>(body_.get());
}

Datum Datum::operator[](std::string_view key) const {
  if (kind_ < Kind::kObject) return undefined(key);
  for (const auto& [name, value] : members()) {
    if (name.is_text() && name.text() == key) return value;
  }
  return undefined(key);
}

Datum Datum::with(const Datum& key, const Datum& value) const {
  Members changed = members();
  set_member(changed, key, value);
  std::erase_if(changed, [](const auto& member) { return member.second.is(Kind::kUndefined); });
  return changed;
}

void Datum::assign(const Datum& key, const Datum& value) const {
  if (!is(Kind::kNamespace)) refuse("a namespace");
  Datum().hold(value);
  set_member(*static_cast<Members*>(body_.get()), key, value);
}

Datum Datum::marked_as(Mark mark) const {
  if (is_text()) return MarkedText(text(), mark);
  if (is_list()) {
    List all;
    for (const Datum& item : items()) all.push_back(item.marked_as(mark));
    return all;
  }
  if (!is_object()) return *this;
  Members all;
  for (const auto& [key, value] : members())
    all.emplace_back(key.marked_as(mark), value.marked_as(mark));
  return all;
}

bool Datum::operator==(const Datum& other) const {
  if (is_number() && other.is_number())
    return is(Kind::kReal) || other.is(Kind::kReal) ? real() == other.real()
                                                    : integer_ == other.integer_;
  if (kind_ != other.kind_) return false;
  if (!is_given() || body_ == other.body_) return true;
  if (is_text()) return text() == other.text();
  if (is_list()) return items() == other.items();
  if (!is_object() || members().size() != other.members().size()) return false;
  return std::ranges::is_permutation(members(), other.members());
}

}  // namespace nntrainer
