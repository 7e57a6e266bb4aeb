#include <cstring>

#include "base/error.h"
#include "base/numbers.h"
#include "language/files/gguf.h"

namespace nntrainer::language {
namespace {

using Family = NumberFormat::Family;

constexpr int64_t kChunkBytes = 64 << 10;
constexpr int64_t kLongestText = 16 << 20;
constexpr int64_t kShortArray = 4096;

NumberFormat format_of(GgufType type) {
  constexpr NumberFormat kFormats[] = {{Family::kUnsigned, 1},
                                       {Family::kSigned, 1},
                                       {Family::kUnsigned, 2},
                                       {Family::kSigned, 2},
                                       {Family::kUnsigned, 4},
                                       {Family::kSigned, 4},
                                       {Family::kFloat, 4},
                                       {Family::kUnsigned, 1},
                                       {},
                                       {},
                                       {Family::kUnsigned, 8},
                                       {Family::kSigned, 8},
                                       {Family::kFloat, 8}};
  const auto index = static_cast<size_t>(type);
  if (index >= std::size(kFormats) || kFormats[index].bytes == 0)
    throw invalid("the header is damaged: a value has the type ", index);
  return kFormats[index];
}

std::string type_name(uint32_t type) {
  static const std::map<uint32_t, const char*> kNames = {
      {9, "Q8_1"},    {10, "Q2_K"},    {11, "Q3_K"},  {15, "Q8_K"},   {16, "IQ2_XXS"},
      {17, "IQ2_XS"}, {18, "IQ3_XXS"}, {19, "IQ1_S"}, {20, "IQ4_NL"}, {21, "IQ3_S"},
      {22, "IQ2_S"},  {23, "IQ4_XS"},  {24, "I8"},    {25, "I16"},    {26, "I32"},
      {27, "I64"},    {28, "F64"},     {29, "IQ1_M"}, {34, "TQ1_0"},  {35, "TQ2_0"},
      {39, "MXFP4"},  {40, "NVFP4"},   {41, "Q1_0"}};
  return kNames.contains(type) ? kNames.at(type) : cat(type);
}

/// Reads a header from some place on, a chunk at a time.
class Cursor {
 public:
  Cursor(const InputFile& file, int64_t offset) : file_(file), offset_(offset) {}

  int64_t offset() const { return offset_; }

  template <typename Number>
  Number number() {
    Number value;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  int64_t count(int64_t most) {
    const auto value = number<uint64_t>();
    if (value > static_cast<uint64_t>(most))
      throw invalid("the header is damaged: a count of ", value, " is past the limit of ", most);
    return static_cast<int64_t>(value);
  }

  /// It holds until the next call.
  std::string_view text() { return take(count(kLongestText)); }

  Datum scalar(GgufType type) {
    if (type == GgufType::kString) return text();
    const NumberFormat format = format_of(type);
    double real = 0;
    int64_t integer = 0;
    const char* bytes = take(format.bytes).data();
    format.is_float() ? decode_numbers(format, bytes, 1, &real)
                      : decode_numbers(format, bytes, 1, &integer);
    return format.is_float()         ? Datum(real)
           : type == GgufType::kBool ? Datum(integer != 0)
                                     : Datum(integer);
  }

  void skip_value() {
    auto type = number<GgufType>();
    int64_t items = 1;
    if (type == GgufType::kArray) {
      type = number<GgufType>();
      items = count(GgufFile::kMostHeaderBytes);
    }
    if (type != GgufType::kString) return skip(items * format_of(type).bytes);
    for (; items > 0; --items) skip(count(kLongestText));
  }

 private:
  void skip(int64_t bytes) {
    offset_ += bytes;
    if (offset_ > file_.size()) throw invalid("the file is cut short inside its header");
    if (offset_ > GgufFile::kMostHeaderBytes)
      throw invalid("the header is past the limit of ", GgufFile::kMostHeaderBytes, " bytes");
  }

  std::string_view take(int64_t bytes) {
    const int64_t first = offset_;
    skip(bytes);
    if (offset_ > chunk_offset_ + std::ssize(chunk_) || chunk_.empty()) {
      chunk_ = file_.text(first, std::min(std::max(bytes, kChunkBytes), file_.size() - first));
      chunk_offset_ = first;
    }
    return std::string_view(chunk_).substr(first - chunk_offset_, bytes);
  }

  const InputFile& file_;
  int64_t offset_;
  std::string chunk_;
  int64_t chunk_offset_ = 0;
};

/// Its place counts from the start of the data.
Weight read_tensor(Cursor& header, const InputFile& file) {
  const std::string name(header.text().substr(0, 200));
  const auto rank = header.number<uint32_t>();
  if (rank < 1 || rank > 4)
    throw invalid("the header is damaged: the tensor ", name, " has ", rank, " axes");
  Shape shape = Shape::filled(static_cast<int>(rank), 0);
  for (int axis = shape.rank(); axis-- > 0;) shape[axis] = header.count(INT32_MAX);
  const auto type = header.number<uint32_t>();
  const kernels::BlockFormat* format = kernels::block_format(static_cast<kernels::BlockType>(type));
  if (format == nullptr) {
    throw Error(Code::kNotSupported, "the tensor ", name, " is of type ", type_name(type),
                ", which is not supported; ",
                "use a file of F32, F16, BF16, Q8_0, Q4_0, Q4_1, Q5_0, Q5_1, Q4_K, Q5_K and Q6_K");
  }
  if (shape.count() == 0 || shape[-1] % format->elements != 0)
    throw invalid("the header is damaged: the rows of ", name, " hold no whole blocks");
  return Weight::stored_as(*format, name, shape,
                           TensorSource::Place{file, header.count(kMaxElements)});
}

}  // namespace

GgufFile::GgufFile(InputFile file) : file_(std::move(file)) {
  try {
    read_header();
  } catch (const Error& error) {
    throw error.at(file_.name());
  }
}

void GgufFile::read_header() {
  refuse_lfs_pointer(file_);
  if (file_.size() < std::ssize(kGgufMagic) || file_.text(0, kGgufMagic.size()) != kGgufMagic)
    throw invalid("this is not a GGUF file");
  Cursor header(file_, kGgufMagic.size());
  if (const auto version = header.number<uint32_t>(); version != 2 && version != 3)
    throw Error(Code::kNotSupported, "GGUF version ", version,
                " is not supported, only little-endian files of 2 and 3");
  int64_t tensors = header.count(kMostEntries);
  for (int64_t keys = header.count(kMostEntries); keys > 0; --keys) {
    const std::string key(header.text());
    const int64_t first = header.offset();
    header.skip_value();
    if (!values_.emplace(key, Stretch{first, header.offset() - first}).second)
      throw invalid("the key ", key.substr(0, 200), " is repeated");
  }
  for (; tensors > 0; --tensors) {
    const Weight weight = read_tensor(header, file_);
    if (!tensors_.emplace(weight.source.name, weight).second)
      throw invalid("the tensor ", weight.source.name, " is repeated");
  }
  header_bytes_ = header.offset();
  const int64_t alignment = (*this)["general.alignment"].or_else(kGgufAlignment).integer();
  if (alignment < 1 || alignment > INT32_MAX) throw invalid("general.alignment is damaged");
  for (auto& [name, weight] : tensors_) {
    int64_t& offset = std::get<TensorSource::Place>(weight.source.bytes).offset;
    offset += round_up(header_bytes_, alignment);
    if (offset + weight.source.byte_count() > file_.size())
      throw invalid("the file is cut short: it has ", file_.size(), " bytes, but ", name,
                    " ends at ", offset + weight.source.byte_count());
  }
}

Datum GgufFile::operator[](const std::string& key) const {
  if (!has(key)) return Datum::undefined(key);
  Cursor value(file_, values_.at(key).offset);
  if (const auto type = value.number<GgufType>(); type != GgufType::kArray)
    return value.scalar(type);
  Datum::List items;
  for_each_item(key, [&](const Datum& item) {
    if (std::ssize(items) == kShortArray) throw invalid(key, " has over ", kShortArray, " items");
    items.push_back(item);
  });
  return items;
}

void GgufFile::for_each_item(const std::string& key,
                             const std::function<void(const Datum&)>& visit) const {
  if (!has(key)) throw invalid(key, " is missing");
  Cursor value(file_, values_.at(key).offset);
  if (value.number<GgufType>() != GgufType::kArray) throw invalid(key, " is no array");
  const auto type = value.number<GgufType>();
  for (int64_t left = value.count(kMostHeaderBytes); left > 0; --left) visit(value.scalar(type));
}

void GgufFile::for_each_entry(
    const std::function<void(const std::string&, std::string)>& visit) const {
  for (const auto& [key, value] : values_) visit(key, file_.text(value.offset, value.bytes));
}

}  // namespace nntrainer::language
