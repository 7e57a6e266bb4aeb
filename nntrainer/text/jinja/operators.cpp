#include "text/jinja/operators.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "text/datum_json.h"
#include "text/unicode.h"

namespace nntrainer::jinja {
namespace {

constexpr int64_t kMostElements = 1 << 18;

void require_few(int64_t elements) {
  if (elements > kMostElements)
    throw invalid("a sequence is past the limit of ", kMostElements, " elements");
}

Datum arithmetic(std::string_view name, const Datum& a, const Datum& b) {
  const double x = a.real();
  const double y = b.real();
  if (y == 0 && (name == "/" || name == "//" || name == "%")) throw invalid("it divides by zero");
  const double result = name == "+"    ? x + y
                        : name == "-"  ? x - y
                        : name == "*"  ? x * y
                        : name == "/"  ? x / y
                        : name == "//" ? std::floor(x / y)
                        : name == "%"  ? x - y * std::floor(x / y)
                                       : std::pow(x, y);
  if (a.is(Datum::Kind::kReal) || b.is(Datum::Kind::kReal) || name == "/" ||
      (name == "**" && y < 0))
    return result;
  // Up to here a double holds every whole number.
  if (std::max({std::abs(x), std::abs(y), std::abs(result)}) >= 0x1p53)
    throw invalid("a number is too large");
  return static_cast<int64_t>(result);
}

Datum repeated(const Datum& sequence, int64_t times) {
  require_few(times);
  if (sequence.is_text())
    return joined_text(Datum::List(std::max<int64_t>(times, 0), sequence), {});
  require_few(std::max<int64_t>(times, 0) * length_of(sequence));
  Datum::List all;
  for (; times > 0; --times)
    all.insert(all.end(), sequence.items().begin(), sequence.items().end());
  return all;
}

/// Where each character starts, and then the end.
std::vector<uint32_t> character_starts(const std::string& text) {
  std::vector<uint32_t> starts = {0};
  while (starts.back() < text.size())
    starts.push_back(starts.back() + character_at(text, starts.back()).bytes);
  return starts;
}

}  // namespace

bool is_less(const Datum& a, const Datum& b) {
  if (a.is_list()) return std::ranges::lexicographical_compare(a.items(), b.items(), is_less);
  return a.is_text() ? a.text() < b.text() : a.real() < b.real();
}

bool contains(const Datum& container, const Datum& item) {
  if (container.is_text()) return container.text().find(item.text()) != std::string::npos;
  return std::ranges::count(elements_of(container), item) > 0;
}

Datum apply_operator(std::string_view name, const Datum& a, const Datum& b) {
  if (name == "==" || name == "!=") return (a == b) == (name == "==");
  if (name == "in" || name == "not in") return contains(b, a) == (name == "in");
  if (name == "<" || name == ">=") return is_less(a, b) == (name == "<");
  if (name == ">" || name == "<=") return is_less(b, a) == (name == ">");
  if (name == "~") return joined_text({a, b}, {});
  if (name == "+" && a.is_text()) return joined_text({a, b.is_text() ? b : Datum(b.marked())}, {});
  if (name == "+" && a.is_list()) {
    Datum::List all = a.items();
    all.insert(all.end(), b.items().begin(), b.items().end());
    require_few(std::ssize(all));
    return all;
  }
  if (name == "*" && (a.is_text() || a.is_list())) return repeated(a, b.integer());
  if (name == "*" && (b.is_text() || b.is_list())) return repeated(b, a.integer());
  if (name == "%" && a.is_text())
    throw Error(Code::kNotSupported, "formatting with % is not supported");
  return arithmetic(name, a, b);
}

Datum::List elements_of(const Datum& value) {
  Datum::List all;
  if (value.is_text()) {
    require_few(length_of(value));
    const std::vector<uint32_t> starts = character_starts(value.text());
    for (size_t k = 1; k < starts.size(); ++k)
      all.emplace_back(value.marked().substr(starts[k - 1], starts[k] - starts[k - 1]));
  } else if (value.is_object()) {
    for (const auto& member : value.members()) all.push_back(member.first);
  } else if (!value.is(Datum::Kind::kUndefined)) {
    all = value.items();
  }
  return all;
}

int64_t length_of(const Datum& value) {
  if (value.is_text()) return character_count(value.text());
  if (value.is_object()) return std::ssize(value.members());
  return value.is(Datum::Kind::kUndefined) ? 0 : std::ssize(value.items());
}

Datum element_at(const Datum& container, const Datum& key) {
  if (container.is(Datum::Kind::kUndefined)) container.refuse("a list or an object");
  if (key.is_text()) return container[key.text()];
  if (container.is_object()) {
    for (const auto& [name, value] : container.members()) {
      if (name == key) return value;
    }
  } else if (key.is(Datum::Kind::kInteger) && (container.is_list() || container.is_text())) {
    const int64_t length = length_of(container);
    const int64_t index = key.integer() + (key.integer() < 0 ? length : 0);
    if (index >= 0 && index < length)
      return container.is_list() ? container.items()[index]
                                 : slice_of(container, index, index + 1, {});
  }
  return Datum::undefined("an element");
}

Datum slice_of(const Datum& sequence, const Datum& start, const Datum& stop, const Datum& step) {
  const int64_t length = sequence.is_text() ? length_of(sequence) : std::ssize(sequence.items());
  const int64_t stride = std::clamp(step.or_else(1).integer(), -length - 1, length + 1);
  if (stride == 0) throw invalid("a slice has a step of 0");
  const int64_t lowest = stride > 0 ? 0 : -1;
  const auto bound = [&](const Datum& given, bool is_high) {
    if (!given.is_given()) return is_high ? lowest + length : lowest;
    return std::clamp(given.integer() + (given.integer() < 0 ? length : 0), lowest,
                      lowest + length);
  };
  const std::vector<uint32_t> starts = character_starts(sequence.is_text() ? sequence.text() : "");
  Datum::List items;
  MarkedText text;
  for (int64_t k = bound(start, stride < 0), end = bound(stop, stride > 0);
       stride > 0 ? k < end : k > end; k += stride) {
    if (sequence.is_text()) {
      text.append(sequence.marked(), starts[k], starts[k + 1] - starts[k]);
    } else {
      items.push_back(sequence.items()[k]);
    }
  }
  return sequence.is_text() ? Datum(std::move(text)) : Datum(std::move(items));
}

Datum joined_text(const Datum::List& items, const MarkedText& separator) {
  MarkedText text;
  for (const Datum& item : items) {
    if (&item != items.data()) text.append(separator);
    item.is_text() ? text.append(item.marked()) : text.append(python_text(item));
    if (std::ssize(text.bytes) > Datum::kMaxWeight) break;  // which a Datum refuses
  }
  return text;
}

}  // namespace nntrainer::jinja
