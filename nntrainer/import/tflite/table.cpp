#include "import/tflite/table.h"

#include <flatbuffers/flatbuffers.h>

#include <cstring>

namespace nntrainer::tflite {
namespace {

flatbuffers::Verifier verifier(const Contents& contents) {
  return flatbuffers::Verifier(contents.bytes, static_cast<size_t>(contents.size));
}

void require(bool holds) {
  if (!holds) throw damaged("a part of it lies outside the file");
}

/// An asset may start at any address.
template <typename T>
T read(const uint8_t* at) {
  T number{};
  std::memcpy(&number, at, sizeof number);
  return number;
}

/// Null if the field is absent.
template <typename T>
const uint8_t* address(const Contents* contents, const uint8_t* table, int field) {
  if (table == nullptr) return nullptr;
  const flatbuffers::voffset_t slot = flatbuffers::FieldIndexToOffset(field);
  const auto* fields = reinterpret_cast<const flatbuffers::Table*>(table);
  require(fields->VerifyField<T>(verifier(*contents), slot, 1));
  return fields->GetAddressOf(slot);
}

int64_t followed(const Contents& contents, int64_t offset) {
  const auto distance = verifier(contents).VerifyOffset(static_cast<size_t>(offset));
  require(distance != 0);
  return offset + static_cast<int64_t>(distance);
}

}  // namespace

Error damaged(std::string_view cause) {
  return invalid("this is not a TFLite model, or it is damaged or cut short: ", cause);
}

Table Table::root(Contents& contents) { return {&contents, followed(contents, 0)}; }

Table::Table(Contents* contents, int64_t offset)
    : contents_(contents), start_(contents->bytes + offset) {
  require(verifier(*contents).VerifyTableStart(start_));
}

template <typename T>
T Table::number(int field, T fallback) const {
  const uint8_t* at = address<T>(contents_, start_, field);
  return at != nullptr ? read<T>(at) : fallback;
}

std::optional<int64_t> Table::target(int field) const {
  const uint8_t* at = address<flatbuffers::uoffset_t>(contents_, start_, field);
  if (at == nullptr) return std::nullopt;
  return followed(*contents_, at - contents_->bytes);
}

Table::Stretch Table::vector(int field, size_t width) const {
  const std::optional<int64_t> offset = target(field);
  if (!offset) return {};
  const uint8_t* length = contents_->bytes + *offset;
  require(verifier(*contents_).VerifyVectorOrString(length, width));
  return {*offset + int64_t{sizeof(flatbuffers::uoffset_t)}, read<flatbuffers::uoffset_t>(length)};
}

Table::Stretch Table::taken(int field, size_t width) const {
  const Stretch stretch = vector(field, width);
  if (stretch.count == 0) return stretch;
  contents_->allowance -= stretch.count * static_cast<int64_t>(width);
  if (contents_->allowance < 0) throw damaged("its tables describe far more than it holds");
  return stretch;
}

template <typename T>
std::vector<int64_t> Table::integers(int field) const {
  const Stretch stretch = taken(field, sizeof(T));
  std::vector<int64_t> numbers(stretch.count);
  for (size_t k = 0; k < numbers.size(); ++k)
    numbers[k] = read<T>(contents_->bytes + stretch.offset + k * sizeof(T));
  return numbers;
}

std::vector<float> Table::reals(int field) const {
  const Stretch stretch = taken(field, sizeof(float));
  std::vector<float> numbers(stretch.count);
  if (!numbers.empty())
    std::memcpy(numbers.data(), contents_->bytes + stretch.offset, numbers.size() * sizeof(float));
  return numbers;
}

std::string Table::text(int field) const {
  const Stretch stretch = taken(field, 1);
  if (stretch.count == 0) return {};
  return {reinterpret_cast<const char*>(contents_->bytes + stretch.offset),
          static_cast<size_t>(stretch.count)};
}

Table Table::table(int field) const {
  const std::optional<int64_t> offset = target(field);
  return offset ? Table(contents_, *offset) : Table();
}

std::vector<Table> Table::tables(int field) const {
  constexpr int64_t kWidth = sizeof(flatbuffers::uoffset_t);
  const Stretch stretch = taken(field, kWidth);
  std::vector<Table> all;
  all.reserve(stretch.count);
  for (int64_t k = 0; k < stretch.count; ++k)
    all.push_back({contents_, followed(*contents_, stretch.offset + k * kWidth)});
  return all;
}

template uint8_t Table::number(int, uint8_t) const;
template int32_t Table::number(int, int32_t) const;
template int64_t Table::number(int, int64_t) const;
template float Table::number(int, float) const;
template std::vector<int64_t> Table::integers<uint8_t>(int) const;
template std::vector<int64_t> Table::integers<uint16_t>(int) const;
template std::vector<int64_t> Table::integers<int32_t>(int) const;
template std::vector<int64_t> Table::integers<int64_t>(int) const;

}  // namespace nntrainer::tflite
