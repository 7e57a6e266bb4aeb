#include "text/jinja/builtins.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/keys/properties.h"
#include "text/datum_json.h"
#include "text/jinja/operators.h"
#include "text/unicode.h"

namespace nntrainer::jinja {
namespace {

using List = Datum::List;
using enum Datum::Kind;

Error unsupported(std::string_view kind, std::string_view name) {
  return Error(Code::kNotSupported, "the ", kind, " ", name.substr(0, 100), " is not supported");
}

bool is_python_space(char32_t code) {
  return is_white_space(code) || (code >= 0x1c && code <= 0x1f);
}

MarkedText stripped(const MarkedText& text, bool left, bool right, const Datum& characters) {
  if (!characters.is_given()) return strip(text, left, right, is_python_space);
  return strip(text, left, right,
               [&](char32_t code) { return contains(characters, utf8_of(code)); });
}

/// At most `limit` times, unless that is negative.
List split_text(const MarkedText& text, const Datum& separator, int64_t limit) {
  if (separator.is_given() && separator.text().empty()) throw invalid("a separator is empty");
  const auto skip = [&](size_t at, bool spaces) {
    while (at < text.size() && is_python_space(character_at(text.bytes, at).code) == spaces)
      at += character_at(text.bytes, at).bytes;
    return at;
  };
  List pieces;
  size_t first = separator.is_given() ? 0 : skip(0, true);
  for (int64_t weight = 0; std::ssize(pieces) != limit; weight += 128) {
    const size_t end =
        separator.is_given() ? text.bytes.find(separator.text(), first) : skip(first, false);
    if (end >= text.size()) break;
    if (weight > Datum::kMaxWeight) throw invalid("a text is split into too many pieces");
    pieces.emplace_back(text.substr(first, end - first));
    first = separator.is_given() ? end + separator.text().size() : skip(end, true);
  }
  if (separator.is_given() || first < text.size()) pieces.emplace_back(text.substr(first));
  return pieces;
}

/// Of an object.
List pairs_of(const Datum& object) {
  List pairs;
  for (const auto& [key, value] : object.members()) pairs.emplace_back(List{key, value});
  return pairs;
}

/// `path` is absent, an index, or names joined by dots.
Datum attribute_of(Datum item, const Datum& path) {
  if (!path.is_text()) return path.is_given() ? element_at(item, path) : item;
  for (const std::string& name : split(path.text(), '.')) item = element_at(item, name);
  return item;
}

Datum comparable(const Datum& value, const Datum& case_sensitive) {
  return value.is_text() && !case_sensitive.is_true() ? to_lower(value.marked()) : value;
}

List sorted(const List& items, const Datum& path, const Datum& case_sensitive, bool reverse) {
  using Order = std::function<bool(const Datum&, const Datum&)>;
  std::multimap<Datum, Datum, Order> ordered([reverse](const Datum& a, const Datum& b) {
    return reverse ? is_less(b, a) : is_less(a, b);
  });
  for (const Datum& item : items)
    ordered.emplace(comparable(attribute_of(item, path), case_sensitive), item);
  List all;
  for (const auto& [key, item] : ordered) all.push_back(item);
  return all;
}

List selected(const std::string& filter, const Datum& value, const Arguments& arguments) {
  const size_t test = filter.ends_with("attr") ? 1 : 0;
  List kept;
  for (const Datum& item : value.is_true() ? elements_of(value) : List()) {
    const Datum subject = test == 1 ? attribute_of(item, arguments.get(0)) : item;
    const bool holds =
        arguments.get(test).is_given()
            ? apply_test(arguments.get(test).text(), subject, arguments.after(test + 1))
            : subject.is_true();
    if (holds == filter.starts_with("select")) kept.push_back(item);
  }
  return kept;
}

List mapped(const Datum& value, const Arguments& arguments) {
  List all;
  int64_t weight = 0;
  for (const Datum& item : value.is_true() ? elements_of(value) : List()) {
    all.push_back(arguments.positional.empty()
                      ? attribute_of(item, arguments.get(0, "attribute"))
                      : apply_filter(arguments.get(0).text(), item, arguments.after(1)));
    if (all.back().is(kUndefined)) all.back() = arguments.get(SIZE_MAX, "default");
    weight += all.back().weight();
    if (weight > Datum::kMaxWeight) break;  // which a Datum refuses
  }
  return all;
}

List distinct(const Datum& value, const Arguments& arguments) {
  std::set<std::string> seen;
  List all;
  for (const Datum& item : elements_of(value)) {
    const Datum key = comparable(attribute_of(item, arguments.get(1, "attribute")),
                                 arguments.get(0, "case_sensitive"));
    if (seen.insert(json_text(key).bytes).second) all.push_back(item);
  }
  return all;
}

/// transformers' own, which keeps the order of keys and what is not ASCII.
MarkedText to_json_filter(const Datum& value, const Arguments& arguments) {
  const Datum indent = arguments.get(1, "indent");
  JsonStyle style{indent.is_given() ? std::optional(indent.integer()) : std::nullopt};
  if (const Datum separators = arguments.get(2, "separators"); separators.is_given()) {
    style.item_separator = element_at(separators, 0).text();
    style.key_separator = element_at(separators, 1).text();
  }
  style.ascii = arguments.get(0, "ensure_ascii").is_true();
  style.sort_keys = arguments.get(3, "sort_keys").is_true();
  return json_text(value, style);
}

Datum to_number(const Datum& value, bool is_whole, const Datum& fallback) {
  try {
    const double number = value.is_text() ? parse_real(trim(value.text())) : value.real();
    return is_whole && std::abs(number) < 0x1p63 ? Datum(static_cast<int64_t>(number))
                                                 : Datum(number);
  } catch (const Error&) {
    return fallback.or_else(is_whole ? Datum(0) : Datum(0.0));
  }
}

Datum text_method(const std::string& name, const Datum& object, const Arguments& arguments) {
  const MarkedText& text = object.marked();
  if (name == "strip" || name == "lstrip" || name == "rstrip")
    return stripped(text, name != "rstrip", name != "lstrip", arguments.get(0));
  if (name == "upper") return to_upper(text);
  if (name == "lower") return to_lower(text);
  if (name == "capitalize")
    return joined_text({to_upper(slice_of(object, 0, 1, {}).marked()),
                        to_lower(slice_of(object, 1, {}, {}).marked())},
                       {});
  if (name == "split")
    return split_text(text, arguments.get(0, "sep"),
                      arguments.get(1, "maxsplit").or_else(-1).integer());
  if (name == "join") return joined_text(elements_of(arguments.get(0)), text);
  if (name == "replace") {
    return joined_text(split_text(text, arguments.get(0, "old").marked(),
                                  arguments.get(2, "count").or_else(-1).integer()),
                       arguments.get(1, "new").marked());
  }
  if (name != "startswith" && name != "endswith") throw unsupported("method", name);
  const Datum wanted = arguments.get(0);
  return std::ranges::any_of(wanted.is_list() ? wanted.items() : List{wanted},
                             [&](const Datum& part) {
                               return name == "startswith" ? text.bytes.starts_with(part.text())
                                                           : text.bytes.ends_with(part.text());
                             });
}

List range(const Arguments& arguments) {
  constexpr int64_t kMostNumbers = 100'000;  // as in Jinja's sandbox
  const bool has_start = arguments.positional.size() > 1;
  const Datum stop = arguments.get(has_start ? 1 : 0);
  const Datum step = arguments.get(2).or_else(1);
  List all;
  for (Datum next = has_start ? arguments.get(0) : Datum(0);
       step.integer() > 0 ? next.integer() < stop.integer() : next.integer() > stop.integer();
       next = apply_operator("+", next, step)) {
    if (std::ssize(all) == kMostNumbers)
      throw invalid("a range has over ", kMostNumbers, " numbers");
    all.push_back(next);
  }
  return all;
}

/// In English, whatever the locale.
std::string format_time(const std::string& format, std::time_t time) {
  constexpr std::string_view kMonths[] = {"January",   "February", "March",    "April",
                                          "May",       "June",     "July",     "August",
                                          "September", "October",  "November", "December"};
  constexpr std::string_view kDays[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                        "Thursday", "Friday", "Saturday"};
  std::tm parts{};
  localtime_r(&time, &parts);
  std::string text;
  for (size_t k = 0; k < format.size(); ++k) {
    if (format[k] != '%') {
      text += format[k];
      continue;
    }
    const char field[] = {'%', format[++k], '\0'};
    char digits[32];
    if (field[1] == 'B' || field[1] == 'b') {
      text += kMonths[parts.tm_mon].substr(0, field[1] == 'b' ? 3 : 9);
    } else if (field[1] == 'A' || field[1] == 'a') {
      text += kDays[parts.tm_wday].substr(0, field[1] == 'a' ? 3 : 9);
    } else if (std::string_view("YymdeHMSjF%").find(field[1]) != std::string_view::npos) {
      text.append(digits, std::strftime(digits, sizeof digits, field, &parts));
    } else {
      throw unsupported("time format", format);
    }
  }
  return text;
}

}  // namespace

Datum Arguments::get(size_t index, std::string_view name) const {
  if (index < positional.size()) return positional[index];
  for (const auto& [key, value] : named) {
    if (key.text() == name) return value;
  }
  return Datum::undefined(name);
}

Arguments Arguments::after(size_t count) const {
  return {{positional.begin() + std::min(count, positional.size()), positional.end()}, named};
}

Datum apply_filter(const std::string& name, const Datum& value, const Arguments& arguments) {
  if (name == "length" || name == "count") return length_of(value);
  if (name == "default" || name == "d") {
    const bool lacks =
        value.is(kUndefined) || (arguments.get(1, "boolean").is_true() && !value.is_true());
    const Datum fallback = arguments.get(0, "default_value");
    return !lacks ? value : fallback.is(kUndefined) ? Datum("") : fallback;
  }
  if (name == "string" || name == "safe") return python_text(value);
  if (name == "trim") return text_method("strip", python_text(value), arguments);
  if (name == "upper" || name == "lower" || name == "capitalize" || name == "replace")
    return text_method(name, python_text(value), arguments);
  if (name == "tojson") return to_json_filter(value, arguments);
  if (name == "int" || name == "float")
    return to_number(value, name == "int", arguments.get(0, "default"));
  if (name == "list") return elements_of(value);
  if (name == "first" || name == "last")
    return element_at(elements_of(value), name == "first" ? 0 : -1);
  if (name == "reverse") return slice_of(value.is_text() ? value : elements_of(value), {}, {}, -1);
  if (name == "items") return value.is(kUndefined) ? List() : pairs_of(value);
  if (name == "join") {
    const Datum items = mapped(value, {{}, {{"attribute", arguments.get(1, "attribute")}}});
    return joined_text(items.items(), python_text(arguments.get(0, "d")));
  }
  if (name == "map") return mapped(value, arguments);
  if (name == "select" || name == "reject" || name == "selectattr" || name == "rejectattr")
    return selected(name, value, arguments);
  if (name == "unique") return distinct(value, arguments);
  if (name == "sort") {
    return sorted(elements_of(value), arguments.get(2, "attribute"),
                  arguments.get(1, "case_sensitive"), arguments.get(0, "reverse").is_true());
  }
  if (name != "dictsort") throw unsupported("filter", name);
  return sorted(pairs_of(value), arguments.get(1, "by") == "value" ? 1 : 0,
                arguments.get(0, "case_sensitive"), arguments.get(2, "reverse").is_true());
}

bool apply_test(const std::string& name, const Datum& value, const Arguments& arguments) {
  static const std::map<std::string, Datum::Kind> kKinds = {
      {"undefined", kUndefined}, {"none", kNone},   {"boolean", kBoolean}, {"integer", kInteger},
      {"float", kReal},          {"string", kText}, {"mapping", kObject}};
  static const std::map<std::string, const char*> kComparisons = {
      {"eq", "=="}, {"equalto", "=="}, {"==", "=="}, {"ne", "!="}, {"!=", "!="},
      {"lt", "<"},  {"le", "<="},      {"gt", ">"},  {"ge", ">="}, {"in", "in"}};
  if (kKinds.contains(name)) return value.is(kKinds.at(name));
  if (kComparisons.contains(name))
    return apply_operator(kComparisons.at(name), value, arguments.get(0)).is_true();
  if (name == "defined") return !value.is(kUndefined);
  if (name == "number") return value.is_number();
  if (name == "true" || name == "false")
    return value.is(kBoolean) && value.is_true() == (name == "true");
  if (name == "iterable" || name == "sequence")
    return value.is(kUndefined) || value.is_text() || value.is_list() || value.is_object();
  if (name == "sameas") return value.kind() == arguments.get(0).kind() && value == arguments.get(0);
  if (name != "odd" && name != "even") throw unsupported("test", name);
  return (value.integer() % 2 == 0) == (name == "even");
}

Datum call_method(const std::string& name, const Datum& object, const Arguments& arguments) {
  if (object.is_text()) return text_method(name, object, arguments);
  if (!object.is_given()) object.refuse(cat("a value with the method ", name));
  if (!object.is_object()) throw unsupported("method", name);
  if (name == "items") return pairs_of(object);
  if (name == "keys") return elements_of(object);
  if (name == "values") return mapped(pairs_of(object), {{}, {{"attribute", 1}}});
  if (name != "get") throw unsupported("method", name);
  if (contains(object, arguments.get(0))) return element_at(object, arguments.get(0));
  return arguments.positional.size() > 1 ? arguments.positional[1] : Datum(nullptr);
}

bool is_function(std::string_view name) {
  return name == "raise_exception" || name == "namespace" || name == "dict" || name == "range" ||
         name == "strftime_now";
}

Datum call_function(const std::string& name, const Arguments& arguments, std::time_t now) {
  if (!is_function(name)) throw unsupported("function", name);
  if (name == "raise_exception") throw invalid(python_text(arguments.get(0)).bytes.substr(0, 500));
  if (name == "range") return range(arguments);
  if (name == "strftime_now") return format_time(arguments.get(0, "format").text(), now);
  Datum object = arguments.get(0).or_else(Datum::Members());
  for (const auto& [key, value] : arguments.named) object = object.with(key, value);
  return name == "dict" ? Datum(object.members()) : Datum::make_namespace(object.members());
}

}  // namespace nntrainer::jinja
