#include <algorithm>
#include <set>

#include "base/error.h"
#include "text/datum_json.h"

// The library's assertions spell out its long type names.
#define JSON_ASSERT(condition) static_cast<void>(0)
#include <nlohmann/json.hpp>

namespace nntrainer {
namespace {

class Builder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  Builder(std::string_view text, std::span<const Diversion> diversions)
      : text_(text), diversions_(diversions) {}

  Datum result;

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return divert(nullptr, value) || add(value); }
  bool number_unsigned(uint64_t value) override {
    return value > INT64_MAX ? add(static_cast<double>(value))
                             : number_integer(static_cast<int64_t>(value));
  }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return divert(&value, 0) || add(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return enter(); }
  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(std::move(open_.back().members)); }
  bool end_array() override { return leave(std::move(open_.back().items)); }

  bool key(std::string& name) override {
    if (diverted_ == nullptr && !open_.back().keys.insert(name).second)
      throw invalid("the JSON key ", name.substr(0, 200), " is repeated");
    open_.back().key = name;
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    const std::string_view before = text_.substr(0, position > 0 ? position - 1 : 0);
    const auto lines = std::ranges::count(before, '\n');
    std::string_view cause = error.what();
    if (const size_t dash = cause.find(" - "); dash != std::string_view::npos)
      cause.remove_prefix(dash + 3);
    throw invalid("the JSON is damaged at ",
                  lines > 0 ? cat("its line ", lines + 1) : cat("its byte ", position), ": ",
                  cause.substr(0, std::min<size_t>(cause.find("; last read"), 200)));
  }

 private:
  struct Open {
    Datum::List items;
    Datum::Members members;
    std::set<std::string> keys;  // empty in a list
    std::string key;
  };

  bool divert(const std::string* text, int64_t number) {
    if (diverted_ == nullptr) return false;
    diverted_->take(open_.back().key, text, number,
                    static_cast<int>(open_.size() - diverted_->path.size()));
    return true;
  }

  bool add(Datum value) {
    if (diverted_ != nullptr) return true;
    // Containers would notice only at their end.
    values_ += 1;
    if (values_ > kMostValues) throw invalid("the JSON has more than ", kMostValues, " values");
    if (open_.empty()) {
      result = std::move(value);
    } else if (open_.back().keys.empty()) {
      open_.back().items.push_back(std::move(value));
    } else {
      open_.back().members.emplace_back(open_.back().key, std::move(value));
    }
    return true;
  }

  bool enter() {
    if (open_.size() >= Datum::kMaxDepth / 2)
      throw invalid("the JSON is nested more than ", Datum::kMaxDepth / 2, " deep");
    for (const Diversion& diversion : diversions_) {
      if (diverted_ == nullptr && std::ranges::equal(diversion.path, open_, {}, {}, &Open::key))
        diverted_ = &diversion;
    }
    open_.emplace_back();
    return true;
  }

  bool leave(Datum value) {
    open_.pop_back();
    if (diverted_ == nullptr || open_.size() > diverted_->path.size()) return add(std::move(value));
    diverted_ = nullptr;
    return add(nullptr);
  }

  static constexpr int64_t kMostValues = 500'000;

  std::string_view text_;
  std::span<const Diversion> diversions_;
  const Diversion* diverted_ = nullptr;
  std::vector<Open> open_;
  int64_t values_ = 0;
};

}  // namespace

Datum parse_json(std::string_view text, std::span<const Diversion> diversions) {
  // The library would take it for the end.
  if (const size_t zero = text.find('\0'); zero != std::string_view::npos)
    throw invalid("the JSON is damaged at its byte ", zero + 1, ", which is zero");
  Builder builder(text, diversions);
  nlohmann::json::sax_parse(text, &builder);
  return builder.result;
}

}  // namespace nntrainer
