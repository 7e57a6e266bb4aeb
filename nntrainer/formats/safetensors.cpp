#include "formats/safetensors.h"

#include <algorithm>
#include <array>

#include "base/hash.h"
#include "base/json.h"

namespace nntrainer {
namespace {

using Family = NumberFormat::Family;
using Entry = SafetensorsFile::Entry;

constexpr int64_t kLengthBytes = 8;
constexpr int64_t kHeaderLimit = 32 << 20;
constexpr std::string_view kFirstVersion = "1";
constexpr std::string_view kMetadataKey = "__metadata__";
constexpr const char* kChecksumKey = "nntrainer.checksum";

struct StoredType {
  std::string_view name;
  NumberFormat format;
};

constexpr std::array<StoredType, 13> kTypes = {{
    {"F64", {Family::kFloat, 8}},
    {"F32", {Family::kFloat, 4}},
    {"F16", {Family::kFloat, 2}},
    {"BF16", {Family::kBFloat, 2}},
    {"I64", {Family::kSigned, 8}},
    {"I32", {Family::kSigned, 4}},
    {"I16", {Family::kSigned, 2}},
    {"I8", {Family::kSigned, 1}},
    {"U64", {Family::kUnsigned, 8}},
    {"U32", {Family::kUnsigned, 4}},
    {"U16", {Family::kUnsigned, 2}},
    {"U8", {Family::kUnsigned, 1}},
    {"BOOL", {Family::kBool, 1}},
}};

struct UnreadType {
  std::string_view name;
  int bits;
};

/// The format's other types. The narrow floats mean little without scales that are stored apart.
constexpr std::array<UnreadType, 9> kUnreadTypes = {{
    {"C64", 64},
    {"F8_E4M3", 8},
    {"F8_E4M3FNUZ", 8},
    {"F8_E5M2", 8},
    {"F8_E5M2FNUZ", 8},
    {"F8_E8M0", 8},
    {"F6_E2M3", 6},
    {"F6_E3M2", 6},
    {"F4", 4},
}};

std::string_view type_name(DType dtype) {
  return std::find_if(
             kTypes.begin(), kTypes.end(),
             [&](const StoredType& type) { return type.format == NumberFormat::of(dtype); })
      ->name;
}

/// It does not depend on the order or spacing of the file, so another writer may rearrange one.
class Checksum {
 public:
  void add_tensor(const std::string& name, std::string_view type, const Shape& shape,
                  const Hash& data) {
    tensors_[name] = cat(type, " ", join(shape, ":"), " ", data.digest());
  }

  std::string digest(const Metadata& metadata) const {
    Hash hash;
    for (const Metadata* fields : {&metadata, &tensors_}) {
      for (const auto& [key, value] : *fields) {
        if (key == kChecksumKey || key == kVersionKey) continue;
        hash.add_field(key);
        hash.add_field(value);
      }
    }
    return hash.digest();
  }

 private:
  Metadata tensors_;
};

/// With its length in front, and padded so that the data is aligned.
std::string header_of(const std::vector<NamedTensor>& tensors, const Metadata& metadata) {
  JsonObject fields;
  for (const auto& [key, value] : metadata) fields.add(key, value);
  JsonObject header;
  header.add(kMetadataKey, fields);
  int64_t offset = 0;
  for (const NamedTensor& named : tensors) {
    const Shape& shape = named.tensor.shape();
    const int64_t end = offset + static_cast<int64_t>(named.tensor.bytes());
    header.add(named.name, JsonObject()
                               .add("dtype", type_name(named.tensor.dtype()))
                               .add("shape", std::vector(shape.begin(), shape.end()))
                               .add("data_offsets", std::vector{offset, end}));
    offset = end;
  }
  std::string text = to_string(header);
  const int64_t length =
      round_up(kLengthBytes + static_cast<int64_t>(text.size()), kAlignment) - kLengthBytes;
  if (length > kHeaderLimit)
    throw invalid("the names and metadata are past the limit of ", kHeaderLimit, " bytes");
  text.resize(length, ' ');
  return std::string(reinterpret_cast<const char*>(&length), kLengthBytes) + text;
}

/// JSON holds only UTF-8, and a file whose text had been altered would fail its own checksum.
void require_utf8(const std::string& text) {
  if (!is_utf8(text)) throw invalid("the name or metadata ", text.substr(0, 60), " is not UTF-8");
}

/// `header` is valid JSON that has the key.
bool metadata_is_null(std::string_view header) {
  const size_t colon = header.find(':', header.find(to_json(kMetadataKey)));
  return colon != std::string_view::npos && trim(header.substr(colon + 1)).starts_with("null");
}

Entry entry_of_type(const std::string& name) {
  for (const StoredType& type : kTypes) {
    if (type.name == name) return {name, 8 * type.format.bytes, type.format, {}, 0};
  }
  for (const UnreadType& type : kUnreadTypes) {
    if (type.name == name) return {name, type.bits, std::nullopt, {}, 0};
  }
  throw invalid("the type ", name.substr(0, 20), " is not known");
}

Entry parse_entry(const Json& json, int64_t data_start) {
  Entry entry = entry_of_type(json["dtype"].text());
  for (const Json& extent : json["shape"].items()) entry.shape.push_back(extent.integer());
  if (entry.shape.count() * entry.bits % 8 != 0) throw invalid("it ends inside a byte");
  const std::vector<Json> range = json["data_offsets"].items();
  if (range.size() != 2 || range[0].integer() < 0 || range[0].integer() > kMaxElements ||
      range[1].integer() != range[0].integer() + entry.bytes()) {
    throw invalid("its data_offsets do not span the ", entry.bytes(), " bytes of its shape");
  }
  entry.offset = data_start + range[0].integer();
  return entry;
}

/// The format demands that the tensors fill the file, without gap or overlap.
void check_extents(const std::map<std::string, Entry>& entries, int64_t start, int64_t size) {
  std::vector<std::pair<int64_t, int64_t>> extents;
  extents.reserve(entries.size());
  for (const auto& [name, entry] : entries) extents.emplace_back(entry.offset, entry.bytes());
  std::sort(extents.begin(), extents.end());
  for (const auto& [offset, bytes] : extents) {
    if (offset != start)
      throw invalid("the file is damaged: tensors overlap or leave a gap at byte ", start);
    start += bytes;
  }
  if (start != size) {
    throw invalid("the file is ", size < start ? "cut short" : "too long", ": it has ", size,
                  " bytes, but its header describes ", start);
  }
}

}  // namespace

void write_safetensors(const std::string& path, std::vector<NamedTensor> tensors,
                       Metadata metadata) {
  // The widest elements go first, which keeps each tensor aligned.
  std::stable_sort(tensors.begin(), tensors.end(), [](const NamedTensor& a, const NamedTensor& b) {
    return size_of(a.tensor.dtype()) > size_of(b.tensor.dtype());
  });
  for (const NamedTensor& named : tensors) require_utf8(named.name);
  for (const auto& [key, value] : metadata) require_utf8(cat(key, ": ", value));
  metadata["format"] = "pt";
  if (metadata[kVersionKey] != kSecondVersion) metadata[kVersionKey] = kFirstVersion;
  metadata[kChecksumKey] = Hash().digest();  // holds the place

  OutputFile file(path);
  file.write(header_of(tensors, metadata));
  Checksum checksum;
  for (const NamedTensor& named : tensors) {
    Hash hash;
    const ByteSink sink = [&](const void* bytes, int64_t count) {
      hash.add(bytes, count);
      file.write(bytes, count);
    };
    if (named.produce) {
      named.produce(sink);
    } else {
      write_elements(named.tensor, sink);
    }
    checksum.add_tensor(named.name, type_name(named.tensor.dtype()), named.tensor.shape(), hash);
  }
  metadata[kChecksumKey] = checksum.digest(metadata);
  file.overwrite(0, header_of(tensors, metadata));
  file.commit();
}

SafetensorsFile::SafetensorsFile(InputFile file) : file_(std::move(file)) {
  try {
    parse_header();
  } catch (const Error& error) {
    throw error.at(file_.name());
  }
}

void SafetensorsFile::parse_header() {
  if (file_.size() <= kLengthBytes || file_.text(kLengthBytes, 1) != "{")
    throw invalid("this is not a safetensors file, or it is cut short or damaged");
  int64_t length = 0;
  file_.read(0, &length, kLengthBytes);
  if (length < 0 || length > kHeaderLimit) {
    throw invalid("the file is damaged: a header of ", static_cast<uint64_t>(length),
                  " bytes is past the limit of ", kHeaderLimit);
  }
  const std::string text = file_.text(kLengthBytes, length);
  const Json header = Json::parse(text);
  if (header.has(kMetadataKey) && !metadata_is_null(text)) {
    for (const auto& [key, value] : header[kMetadataKey].members()) metadata_[key] = value.text();
  }
  if (auto version = metadata_.extract(kVersionKey);
      version && version.mapped() != kFirstVersion && version.mapped() != kSecondVersion) {
    throw Error(Code::kNotSupported, "the file has format version ", version.mapped().substr(0, 20),
                ", but this release reads up to version ", kSecondVersion, "; use a later release");
  }
  if (auto checksum = metadata_.extract(kChecksumKey)) checksum_ = checksum.mapped();
  for (const auto& [name, json] : header.members()) {
    try {
      if (name != kMetadataKey) entries_.emplace(name, parse_entry(json, kLengthBytes + length));
    } catch (const Error& error) {
      throw invalid("the header is damaged at the tensor ", name.substr(0, 200), ": ",
                    error.what());
    }
  }
  check_extents(entries_, kLengthBytes + length, file_.size());
}

void SafetensorsFile::verify(NonFinite rule) const {
  Checksum checksum;
  std::string non_finite;
  std::vector<float> numbers;
  for (const auto& [name, entry] : entries_) {
    Hash hash;
    stream(entry, [&](const void* bytes, int64_t count) {
      hash.add(bytes, count);
      if (!entry.format || !entry.format->is_float() || rule == NonFinite::kAllow) return;
      numbers.resize(count / entry.format->bytes);
      const auto length = static_cast<int64_t>(numbers.size());
      decode_numbers(*entry.format, bytes, length, numbers.data());
      if (find_non_finite(numbers.data(), length)) non_finite = name;
    });
    checksum.add_tensor(name, entry.dtype, entry.shape, hash);
  }
  if (!checksum_.empty() && checksum_ != checksum.digest(metadata_)) {
    throw invalid("the file is damaged: its checksum does not match (if it was edited on purpose, ",
                  "remove ", kChecksumKey, " from its metadata)")
        .at(file_.name());
  }
  if (!non_finite.empty())
    throw invalid("the tensor ", non_finite, " holds a number that is not finite").at(file_.name());
}

void SafetensorsFile::stream(const Entry& entry, const ByteSink& sink) const {
  for (int64_t done = 0; done < entry.bytes(); done += kStreamBytes) {
    const std::string piece =
        file_.text(entry.offset + done, std::min(kStreamBytes, entry.bytes() - done));
    sink(piece.data(), static_cast<int64_t>(piece.size()));
  }
}

bool SafetensorsFile::Entry::fills(DType type, const Shape& extents) const {
  return shape == extents && format &&
         (format == NumberFormat::of(type) || (format->is_float() && type == DType::kF32));
}

void SafetensorsFile::read(const Entry& entry, const Tensor& view) const {
  ensure(entry.fills(view.dtype(), view.shape()), "an entry suits the tensor that it is read into");
  int64_t offset = entry.offset;
  read_elements(view, [&](void* to, int64_t bytes) {
    const int64_t count = bytes / size_of(view.dtype());
    const int64_t stored = count * entry.format->bytes;
    if (entry.format == NumberFormat::of(view.dtype())) {
      file_.read(offset, to, stored);
    } else {
      decode_numbers(*entry.format, file_.text(offset, stored).data(), count,
                     static_cast<float*>(to));
    }
    offset += stored;
  });
}

}  // namespace nntrainer
