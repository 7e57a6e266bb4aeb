#include "formats/safetensors.h"

#include <algorithm>
#include <filesystem>

#include "base/hash.h"
#include "base/json.h"

namespace nntrainer {
namespace {

constexpr int64_t kLengthBytes = 8;
constexpr int64_t kHeaderLimit = 32 << 20;
constexpr std::string_view kFirstVersion = "1";
constexpr std::string_view kMetadataKey = "__metadata__";
constexpr const char* kChecksumKey = "nntrainer.checksum";
constexpr size_t kMaxShards = 400;  // each stays open

/// It does not depend on the order or spacing of the file, so another writer may rearrange one.
class Checksum {
 public:
  void add_tensor(const TensorSource& tensor, const Hash& data) {
    tensors_[tensor.name] =
        cat(to_string(tensor.type), " ", join(tensor.shape, ":"), " ", data.digest());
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
std::string header_of(const std::vector<TensorSource>& tensors, const Metadata& metadata) {
  JsonObject fields;
  for (const auto& [key, value] : metadata) fields.add(key, value);
  JsonObject header;
  header.add(kMetadataKey, fields);
  int64_t offset = 0;
  for (const TensorSource& tensor : tensors) {
    const Shape& shape = tensor.shape;
    const int64_t end = offset + tensor.byte_count();
    header.add(tensor.name, JsonObject()
                                .add("dtype", to_string(tensor.type))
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

TensorSource parse_entry(const std::string& name, const Json& json, const InputFile& file,
                         int64_t data_start) {
  TensorSource tensor{name, stored_type_named(json["dtype"].text()), {}, {}};
  if (bits_of(tensor.type) == 0)
    throw invalid("the type ", json["dtype"].text().substr(0, 20), " is not known");
  for (const Json& extent : json["shape"].items()) tensor.shape.push_back(extent.integer());
  if (tensor.shape.count() * bits_of(tensor.type) % 8 != 0) throw invalid("it ends inside a byte");
  const std::vector<Json> range = json["data_offsets"].items();
  if (range.size() != 2 || range[0].integer() < 0 || range[0].integer() > kMaxElements ||
      range[1].integer() != range[0].integer() + tensor.byte_count()) {
    throw invalid("its data_offsets do not span the ", tensor.byte_count(), " bytes of its shape");
  }
  tensor.bytes = TensorSource::Place{file, data_start + range[0].integer()};
  return tensor;
}

/// The format demands that the tensors fill the file, without gap or overlap.
void check_extents(const std::map<std::string, TensorSource>& tensors, int64_t start,
                   int64_t size) {
  std::vector<std::pair<int64_t, int64_t>> extents;
  extents.reserve(tensors.size());
  for (const auto& [name, tensor] : tensors)
    extents.emplace_back(std::get<TensorSource::Place>(tensor.bytes).offset, tensor.byte_count());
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

void write_safetensors(const std::string& path, std::vector<TensorSource> tensors,
                       Metadata metadata) {
  // The widest elements go first, which keeps each tensor aligned.
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const TensorSource& tensor) { return bits_of(tensor.type); });
  for (const TensorSource& tensor : tensors) require_utf8(tensor.name);
  for (const auto& [key, value] : metadata) require_utf8(cat(key, ": ", value));
  metadata["format"] = "pt";
  if (metadata[kVersionKey] != kSecondVersion) metadata[kVersionKey] = kFirstVersion;
  metadata[kChecksumKey] = Hash().digest();  // holds the place

  OutputFile file(path);
  file.write(header_of(tensors, metadata));
  Checksum checksum;
  for (const TensorSource& tensor : tensors) {
    Hash hash;
    tensor.stream([&](const void* bytes, int64_t count) {
      hash.add(bytes, count);
      file.write(bytes, count);
    });
    checksum.add_tensor(tensor, hash);
  }
  metadata[kChecksumKey] = checksum.digest(metadata);
  file.overwrite(0, header_of(tensors, metadata));
  file.commit();
}

SafetensorsFile::SafetensorsFile(InputFile file) : file_(std::move(file)) {
  try {
    file_.name().ends_with(".index.json") ? open_shards() : parse_header();
  } catch (const Error& error) {
    throw error.at(file_.name());
  }
}

void SafetensorsFile::open_shards() {
  const Json index = Json::parse(file_.read_all(kHeaderLimit));
  std::map<std::string, std::vector<std::string>> listed;  // tensors, by shard
  for (const auto& [name, shard] : index["weight_map"].members())
    listed[shard.text()].push_back(name);
  if (listed.size() > kMaxShards) throw invalid("it lists over ", kMaxShards, " shards");
  for (const auto& [shard_name, names] : listed) {
    if (shard_name.find('/') != std::string::npos || !shard_name.ends_with(".safetensors"))
      throw invalid("the shard ", shard_name.substr(0, 200), " is no .safetensors file beside it");
    const std::string path = std::filesystem::path(file_.name()).replace_filename(shard_name);
    if (!path_exists(path))
      throw invalid("its shard ", shard_name, " is missing; put it beside it");
    const SafetensorsFile& shard = shards_.emplace_back(InputFile(path));
    for (const std::string& name : names) {
      if (!shard.tensors_.contains(name)) throw invalid("its shard ", shard_name, " lacks ", name);
      if (!tensors_.emplace(name, shard.tensors_.at(name)).second)
        throw invalid("it lists ", name, " twice");
    }
    metadata_.insert(shard.metadata_.begin(), shard.metadata_.end());
  }
}

void SafetensorsFile::parse_header() {
  refuse_lfs_pointer(file_);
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
      if (name != kMetadataKey)
        tensors_.emplace(name, parse_entry(name, json, file_, kLengthBytes + length));
    } catch (const Error& error) {
      throw invalid("the header is damaged at the tensor ", name.substr(0, 200), ": ",
                    error.what());
    }
  }
  check_extents(tensors_, kLengthBytes + length, file_.size());
}

void SafetensorsFile::verify(NonFinite rule) const {
  for (const SafetensorsFile& shard : shards_) shard.verify(rule);
  if (!shards_.empty()) return;
  Checksum checksum;
  std::string non_finite;
  for (const auto& [name, tensor] : tensors_) {
    Hash hash;
    const ByteSink add = [&](const void* bytes, int64_t count) { hash.add(bytes, count); };
    if (rule == NonFinite::kAllow) {
      tensor.stream(add);
    } else if (!tensor.is_finite(add)) {
      non_finite = name;
    }
    checksum.add_tensor(tensor, hash);
  }
  if (!checksum_.empty() && checksum_ != checksum.digest(metadata_)) {
    throw invalid("the file is damaged: its checksum does not match (if it was edited on purpose, ",
                  "remove ", kChecksumKey, " from its metadata)")
        .at(file_.name());
  }
  if (!non_finite.empty())
    throw invalid("the tensor ", non_finite, " holds a number that is not finite").at(file_.name());
}

}  // namespace nntrainer
