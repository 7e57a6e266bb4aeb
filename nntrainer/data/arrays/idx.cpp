#include <zlib.h>

#include <map>

#include "data/arrays/array_file.h"
#include "data/recognition/file_kinds.h"

namespace nntrainer {
namespace {

using Family = NumberFormat::Family;

constexpr int64_t kChunkBytes = 64 << 10;
constexpr int64_t kBestDeflateRatio = 1032;

struct Header {
  NumberFormat format;
  Shape shape;
};

/// `next(n)` gives the file's next n bytes.
Header read_header(const std::function<std::string(int64_t)>& next) {
  const std::string magic = next(kIdxMagicBytes);
  const std::optional<NumberFormat> format = idx_format(magic);
  if (!format) {
    throw invalid("this is not an IDX file: its first four bytes are not IDX's; ",
                  "if it is packed data of another kind, unpack it first");
  }
  Shape shape;
  while (shape.rank() < magic[3]) {
    int64_t extent = 0;
    decode_numbers({Family::kUnsigned, 4, true}, next(4).data(), 1, &extent);
    shape.push_back(extent);
  }
  return {*format, shape};
}

/// zlib's own gzread takes a file that lacks its end, and cannot read a stretch of a file.
class Gunzip {
 public:
  explicit Gunzip(const InputFile& file) : file_(file) {
    if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  }
  ~Gunzip() { inflateEnd(&stream_); }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;

  /// Fewer bytes than asked for mean the end.
  std::string next(int64_t bytes) {
    std::string text(bytes, '\0');
    stream_.next_out = reinterpret_cast<Bytef*>(text.data());
    stream_.avail_out = bytes;
    while (stream_.avail_out > 0) {
      if (stream_.avail_in == 0) refill();
      if (member_ended_ && stream_.avail_in == 0) break;
      if (member_ended_ && *stream_.next_in == 0) {  // padding, as tapes and block devices leave
        ++stream_.next_in;
        --stream_.avail_in;
        continue;
      }
      if (member_ended_) inflateReset(&stream_);
      const int status = inflate(&stream_, Z_NO_FLUSH);
      member_ended_ = status == Z_STREAM_END;
      if (status == Z_BUF_ERROR) throw invalid("the gzip data is cut short");
      if (status != Z_OK && !member_ended_)
        throw invalid("the gzip data is damaged: ", stream_.msg != nullptr ? stream_.msg : "");
    }
    text.resize(bytes - stream_.avail_out);
    return text;
  }

 private:
  void refill() {
    packed_ = file_.text(offset_, std::min(kChunkBytes, file_.size() - offset_));
    offset_ += static_cast<int64_t>(packed_.size());
    stream_.next_in = reinterpret_cast<Bytef*>(packed_.data());
    stream_.avail_in = packed_.size();
  }

  const InputFile& file_;
  z_stream stream_{};
  std::string packed_;
  int64_t offset_ = 0;
  bool member_ended_ = false;
};

Header read_packed_header(Gunzip& gunzip) {
  return read_header([&](int64_t bytes) {
    std::string text = gunzip.next(bytes);
    if (static_cast<int64_t>(text.size()) < bytes) throw invalid("the IDX header is cut short");
    return text;
  });
}

/// Shuffling needs random access, so the array is unpacked once.
Spool unpack(const InputFile& file, const Shape& shape, int64_t needed) {
  Gunzip gunzip(file);
  read_packed_header(gunzip);
  Spool spool;
  while (spool.size() <= needed) {
    const std::string chunk = gunzip.next(kChunkBytes);
    if (chunk.empty()) break;
    spool.append(chunk.data(), static_cast<int64_t>(chunk.size()));
  }
  require_array_bytes(shape, needed, spool.size());
  return spool;
}

StoredArray packed_array(const InputFile& file) {
  Gunzip gunzip(file);
  const Header header = read_packed_header(gunzip);
  const int64_t needed = array_bytes(header.shape, header.format.bytes);
  if (needed / kBestDeflateRatio > file.size()) {
    throw invalid("the file is cut short or damaged: an array of ", header.shape,
                  " cannot be packed into its ", file.size(), " bytes");
  }
  return {file.name(), header.format, header.shape,
          Unpack([=] { return unpack(file, header.shape, needed); })};
}

}  // namespace

std::shared_ptr<Dataset> open_idx(const InputFile& file) {
  if (is_gzip(file)) return array_dataset(packed_array(file));
  int64_t offset = 0;
  const Header header = read_header([&](int64_t bytes) {
    offset += bytes;
    return file.text(offset - bytes, bytes);
  });
  require_array_bytes(header.shape, array_bytes(header.shape, header.format.bytes),
                      file.size() - offset);
  return array_dataset({file.name(), header.format, header.shape, file, offset});
}

}  // namespace nntrainer
