#include <algorithm>
#include <bit>
#include <map>

#include "base/properties.h"
#include "data/arrays/array_file.h"
#include "data/samples/class_names.h"
#include "data/text/encoding.h"

namespace nntrainer {
namespace {

using Family = NumberFormat::Family;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr int64_t kHeaderLimit = 64 << 10;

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
  if (file.size() < 12 || file.text(0, kMagic.size()) != kMagic)
    throw invalid("this is not a .npy file; write it with numpy.save");
  const char version = file.text(kMagic.size(), 1)[0];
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

/// pandas, for one, hands out column-major arrays.
Spool to_row_major(const InputFile& file, const Header& header, int element_bytes) {
  if (header.offset % element_bytes != 0) throw invalid("the header's length is damaged");
  const DType dtype = std::array{DType::kU8, DType::kU16, DType::kU32,
                                 DType::kU64}[std::countr_zero<unsigned>(element_bytes)];
  Axes reversed;
  for (int axis = header.shape.rank(); axis-- > 0;) reversed.push_back(axis);
  const auto pages = file.map(header.offset, file.size() - header.offset);
  const Tensor array =
      Tensor::borrow(const_cast<std::byte*>(pages.get()), permuted(header.shape, reversed), dtype)
          .permuted(reversed);
  Spool spool;
  for (int64_t index = 0; index < header.shape[0]; ++index) {
    const Tensor sample = array.slice(0, index, 1).clone();
    spool.append(sample.raw(), static_cast<int64_t>(sample.bytes()));
  }
  return spool;
}

std::shared_ptr<Dataset> open_names(const InputFile& file, const Header& header) {
  const bool wide = header.type[1] == 'U';
  const int64_t length = parse_integer(header.type.substr(2));
  if (length < 1 || length > kHeaderLimit) throw invalid("names cannot be ", length, " long");
  const int64_t bytes = wide ? 4 * length : length;
  require_array_bytes(header.shape, array_bytes(header.shape, bytes), file.size() - header.offset);
  if (header.shape.count() != header.shape[0])
    throw invalid("an array of text must hold one class name for each sample, not ", header.shape);
  Utf8Converter converter(!wide ? "UTF-8" : header.type[0] == '>' ? "UTF-32BE" : "UTF-32LE");
  ClassNumbers classes;
  Spool spool;
  for (int64_t index = 0; index < header.shape[0]; ++index) {
    const std::string stored = file.text(header.offset + index * bytes, bytes);
    std::string_view rest = stored;
    const std::string name = converter.convert(rest);
    if (!rest.empty()) throw invalid("the name in row ", index + 1, " is damaged");
    const int64_t number = classes.number_of(name.substr(0, name.find('\0')));
    spool.append(&number, sizeof number);
  }
  return array_dataset(
      {file.name(), NumberFormat::of(DType::kI64), {header.shape[0]}, std::move(spool)},
      classes.names());
}

}  // namespace

std::shared_ptr<Dataset> open_npy(const InputFile& file) {
  const Header header = read_header(file);
  if (header.type.size() > 2 && (header.type[1] == 'U' || header.type[1] == 'S'))
    return open_names(file, header);
  const NumberFormat format = number_format(header.type);
  require_array_bytes(header.shape, array_bytes(header.shape, format.bytes),
                      file.size() - header.offset);
  if (header.column_major)
    return array_dataset(
        {file.name(), format, header.shape, to_row_major(file, header, format.bytes)});
  return array_dataset({file.name(), format, header.shape, file, header.offset});
}

std::string npy_header(DType dtype, const Shape& shape) {
  const NumberFormat format = NumberFormat::of(dtype);
  if (format.family == Family::kBFloat) throw invalid("a .npy file cannot hold ", dtype);
  const char family = std::string_view("f?iub")[static_cast<size_t>(format.family)];
  std::string dict =
      cat("{'descr': '<", family, format.bytes, "', 'fortran_order': False, 'shape': (",
          join(shape, ", "), shape.rank() == 1 ? "," : "", "), }");
  constexpr int64_t kLead = 10;
  dict.resize(round_up(kLead + static_cast<int64_t>(dict.size()) + 1, 64) - kLead, ' ');
  dict.back() = '\n';
  return cat(kMagic, '\1', '\0', static_cast<char>(dict.size() & 255),
             static_cast<char>(dict.size() >> 8), dict);
}

}  // namespace nntrainer
