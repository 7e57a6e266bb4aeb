#include "base/json.h"

// The library's assertions spell out its long type names. `as` checks every access.
#define JSON_ASSERT(condition) static_cast<void>(0)

#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"

namespace nntrainer {
namespace {

using Document = nlohmann::json;

constexpr size_t kDepthLimit = 16;
// A parsed value takes many times the room of its text.
constexpr int64_t kValueLimit = 2'000'000;

/// Goes over the text before any of it is stored. The library alone would keep the last of two
/// equal keys, and take any depth and size.
class Inspector final : public nlohmann::json_sax<Document> {
 public:
  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(int64_t /*value*/) override { return count(); }
  bool number_unsigned(uint64_t /*value*/) override { return count(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return count(); }
  bool string(std::string& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool start_object(size_t /*size*/) override { return enter(); }
  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(std::string& name) override {
    if (!keys_.back().insert(name).second)
      throw invalid("the JSON key ", name.substr(0, 200), " is repeated");
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const Document::exception& /*error*/) override {
    throw invalid("the JSON is damaged at its byte ", position);
  }

 private:
  bool count() {
    if (++values_ > kValueLimit) throw invalid("the JSON has more than ", kValueLimit, " values");
    return true;
  }

  bool enter() {
    if (keys_.size() == kDepthLimit)
      throw invalid("the JSON is nested more than ", kDepthLimit, " deep");
    keys_.emplace_back();
    return count();
  }

  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;
  int64_t values_ = 0;
};

const Document& as(const std::shared_ptr<const void>& value, bool (Document::*is)() const noexcept,
                   std::string_view wanted) {
  const Document& document = *static_cast<const Document*>(value.get());
  if (!(document.*is)())
    throw invalid("the JSON has a value of type ", document.type_name(), " in place of ", wanted);
  return document;
}

}  // namespace

Json Json::parse(std::string_view text) {
  Inspector inspector;
  Document::sax_parse(text, &inspector);
  return Json(std::make_shared<Document>(Document::parse(text)));
}

bool Json::is_null() const { return static_cast<const Document*>(value_.get())->is_null(); }

bool Json::has(std::string_view key) const {
  return as(value_, &Document::is_object, "an object").contains(key);
}

Json Json::operator[](std::string_view key) const {
  if (!has(key)) throw invalid("the JSON lacks the key ", key);
  return Json({value_, &*as(value_, &Document::is_object, "an object").find(key)});
}

std::vector<std::pair<std::string, Json>> Json::members() const {
  const Document& object = as(value_, &Document::is_object, "an object");
  std::vector<std::pair<std::string, Json>> members;
  for (auto member = object.begin(); member != object.end(); ++member)
    members.emplace_back(member.key(), Json({value_, &*member}));
  return members;
}

std::vector<Json> Json::items() const {
  std::vector<Json> items;
  for (const Document& item : as(value_, &Document::is_array, "a list"))
    items.push_back(Json({value_, &item}));
  return items;
}

std::string Json::text() const {
  return as(value_, &Document::is_string, "text").get<std::string>();
}

bool Json::boolean() const {
  return as(value_, &Document::is_boolean, "true or false").get<bool>();
}

int64_t Json::integer() const {
  const Document& number = as(value_, &Document::is_number_integer, "a whole number");
  if (number.is_number_unsigned() && number.get<uint64_t>() > std::numeric_limits<int64_t>::max())
    throw invalid("the JSON number ", number.get<uint64_t>(), " is too large");
  return number.get<int64_t>();
}

std::vector<double> Json::reals() const {
  std::vector<double> all;
  for (const Json& item : items()) all.push_back(item.real());
  return all;
}

double Json::real() const { return as(value_, &Document::is_number, "a number").get<double>(); }

std::string to_json(std::string_view text) {
  return Document(text).dump(-1, ' ', false, Document::error_handler_t::replace);
}

std::string to_json(double number) { return Document(number).dump(); }

}  // namespace nntrainer
