#include <algorithm>
#include <bit>
#include <map>

#include "base/keys/properties.h"
#include "base/system/pages.h"
#include "data/arrays/array_file.h"
#include "data/preprocessing/reader_memory.h"
#include "data/recognition/file_kinds.h"
#include "data/samples/class_names.h"
#include "data/text/encoding.h"

namespace nntrainer {
namespace {

using Family = NumberFormat::Family;

constexpr int64_t kHeaderLimit = 64 << 10;
constexpr int64_t kMostTurningBytes = 32 << 20;

struct Header {
  std::string type;  // such as "<f4"
  bool column_major;
  Shape shape;
  int64_t offset;
};

/// The header is a Python dict. Gives what follows the key's colon.
std::string_view after_key(std::string_view dict, std::string_view key) {
  const size_t colon = dict.find(':', dict.find(key));
  if (colon == std::string_view::npos) throw invalid("the header is damaged: it lacks ", key);
  return trim(dict.substr(colon + 1));
}

std::string_view enclosed(std::string_view text, std::string_view open, std::string_view close) {
  const size_t end = text.find_first_of(close, 1);
  if (text.find_first_of(open) != 0 || end == std::string_view::npos)
    throw invalid("the header is damaged, or the array is not a plain one of numbers");
  return text.substr(1, end - 1);
}

Header read_header(const InputFile& file) {
  if (file.size() < 12 || file.text(0, kNpyMagic.size()) != kNpyMagic)
    throw invalid("this is not a .npy file; write it with numpy.save");
  const char version = file.text(kNpyMagic.size(), 1)[0];
  if (version < 1 || version > 3) throw invalid("the .npy version is not 1, 2 or 3");
  const int length_bytes = version == 1 ? 2 : 4;
  int64_t length = 0;
  file.read(8, &length, length_bytes);
  if (length > kHeaderLimit)
    throw invalid("the header is past the limit of ", kHeaderLimit, " bytes");
  const std::string dict = file.text(8 + length_bytes, length);

  const std::string_view order = after_key(dict, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False"))
    throw invalid("the header is damaged: fortran_order is not True or False");
  Header header{std::string(enclosed(after_key(dict, "descr"), "'\"", "'\"")),
                order.starts_with("True"),
                {},
                8 + length_bytes + length};
  for (const std::string& extent : split(enclosed(after_key(dict, "shape"), "(", ")"), ',')) {
    if (!extent.empty()) header.shape.push_back(parse_integer(extent));
  }
  return header;
}

NumberFormat number_format(const std::string& type) {
  const std::map<char, Family> families = {{'f', Family::kFloat},
                                           {'i', Family::kSigned},
                                           {'u', Family::kUnsigned},
                                           {'b', Family::kBool}};
  if (type.size() == 3 && std::string_view("<>|=").find(type[0]) != std::string_view::npos &&
      families.contains(type[1]) &&
      std::string_view("1248").find(type[2]) != std::string_view::npos && type.substr(1) != "f1") {
    return {families.at(type[1]), type[2] - '0', type[0] == '>'};
  }
  throw invalid("the array holds ", type, ", which is not a type of numbers; convert it with ",
                "astype(\"float32\"), or astype(str) for class names");
}

/// pandas, for one, hands out column-major arrays. They are turned `block` samples at a time.
Spool to_row_major(const InputFile& file, const Header& header, int element_bytes, int64_t block) {
  const DType dtype = std::array{DType::kU8, DType::kU16, DType::kU32,
                                 DType::kU64}[std::countr_zero<unsigned>(element_bytes)];
  Axes reversed;
  for (int axis = header.shape.rank(); axis-- > 0;) reversed.push_back(axis);
  const int64_t samples = header.shape[0];
  const int64_t columns = header.shape.count() / samples;
  const Pages stored(block * columns * element_bytes);
  const Pages turned(block * columns * element_bytes);
  Spool spool;
  for (int64_t first = 0; first < samples; first += block) {
    Shape shape = header.shape;
    shape[0] = std::min(block, samples - first);
    const int64_t run = shape[0] * element_bytes;
    for (int64_t column = 0; column < columns; ++column) {
      file.read(header.offset + (column * samples + first) * element_bytes,
                stored.as<char>() + column * run, run);
    }
    Tensor::borrow(turned.as<void>(), shape, dtype)
        .assign(
            Tensor::borrow(stored.as<void>(), permuted(shape, reversed), dtype).permuted(reversed));
    spool.append(turned.as<void>(), columns * run);
  }
  return spool;
}

Unpack turn_within(const InputFile& file, const Header& header, int element_bytes,
                   int64_t memory_limit) {
  // As stored, and turned.
  const int64_t sample_bytes = 2 * header.shape.count(1, header.shape.rank()) * element_bytes;
  require_memory(sample_bytes, memory_limit, "turning the column-major array");
  const int64_t room = std::clamp(memory_limit, kUncountedBytes, kMostTurningBytes);
  const int64_t block = std::clamp<int64_t>(room / sample_bytes, 1, header.shape[0]);
  return [=] { return to_row_major(file, header, element_bytes, block); };
}

/// Each sample is the number of a class name.
class Names final : public Dataset {
 public:
  Names(const InputFile& file, const Header& header) : file_(file), offset_(header.offset) {
    const int64_t length = parse_integer(header.type.substr(2));
    if (length < 1 || length > kHeaderLimit) throw invalid("names cannot be ", length, " long");
    if (header.type[1] == 'U') wide_.emplace(header.type[0] == '>' ? "UTF-32BE" : "UTF-32LE");
    bytes_ = wide_ ? 4 * length : length;
    require_array_bytes(header.shape, array_bytes(header.shape, bytes_), file.size() - offset_);
    if (header.shape.count() != header.shape[0])
      throw invalid("an array of text must hold one class name for each sample, not ",
                    header.shape);
    layout_.inputs = {{file.name(), DType::kI64}};
    size_ = header.shape[0];
    for (int64_t index = 0; index < size_; ++index) number_at(index);
    class_names_ = classes_.names();
  }

  bool read(int64_t index, SampleBuffers sample) override {
    *static_cast<int64_t*>(sample[0]) = number_at(index);
    return index + 1 < size_;
  }

  std::string place(int64_t index, size_t /*field*/) const override {
    return cat(file_.name(), " row ", index + 1);
  }

 private:
  int64_t number_at(int64_t index) {
    try {
      std::string name = file_.text(offset_ + index * bytes_, bytes_);
      if (wide_) {
        std::string_view rest = name;
        const std::string converted = wide_->convert(rest);
        if (!rest.empty()) throw invalid("the class name is not Unicode text");
        name = converted;
      }
      name.erase(name.find_last_not_of('\0') + 1);
      return classes_.number_of(name);
    } catch (const Error& error) {
      throw error.at(Names::place(index, 0));
    }
  }

  InputFile file_;
  int64_t offset_;
  int64_t bytes_ = 0;  // of one name
  std::optional<Utf8Converter> wide_;
  ClassNumbers classes_;
};

}  // namespace

std::shared_ptr<Dataset> open_npy(const InputFile& file, int64_t memory_limit) {
  const Header header = read_header(file);
  if (header.type.size() > 2 && (header.type[1] == 'U' || header.type[1] == 'S'))
    return std::make_shared<Names>(file, header);
  const NumberFormat format = number_format(header.type);
  require_array_bytes(header.shape, array_bytes(header.shape, format.bytes),
                      file.size() - header.offset);
  if (!header.column_major)
    return array_dataset(
        {file.name(), format, header.shape, file, header.offset, is_budgeted(memory_limit)});
  return array_dataset({file.name(), format, header.shape,
                        turn_within(file, header, format.bytes, memory_limit), 0,
                        is_budgeted(memory_limit)});
}

}  // namespace nntrainer
