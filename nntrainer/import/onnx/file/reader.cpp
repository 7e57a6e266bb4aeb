
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <protozero/pbf_reader.hpp>

#include "base/error.h"
#include "base/keys/properties.h"
#include "import/onnx/file/fields.h"
#include "import/onnx/file/file.h"
#include "import/source/narrow_codes.h"

namespace nntrainer::onnx {
namespace {

namespace fs = std::filesystem;
using protozero::pbf_wire_type;

constexpr size_t kMaxDataFiles = 400;  // each stays open
/// For a file that uses no standard operator, and so names no version of them.
constexpr int64_t kOpsetOfClassicalFiles = 13;

Error damaged(std::string_view cause) {
  return invalid("this is not an ONNX model, or it is damaged or cut short: ", cause);
}

/// A message whose getters check the wire type, which protozero only asserts.
class Message {
 public:
  explicit Message(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  /// Moves to the next field, past the current one if no getter has taken it.
  bool next() {
    if (pending_) reader_.skip();
    pending_ = reader_.next();
    return pending_;
  }
  uint32_t field() const { return reader_.tag(); }
  bool packed() const { return reader_.wire_type() == pbf_wire_type::length_delimited; }

  int64_t integer() { return take(pbf_wire_type::varint).get_int64(); }
  float real() { return take(pbf_wire_type::fixed32).get_float(); }
  std::string_view bytes() {
    const protozero::data_view view = take(pbf_wire_type::length_delimited).get_view();
    return {view.data(), view.size()};
  }
  std::string text() { return std::string(bytes()); }
  Message message() { return Message(bytes()); }

  // A repeated number may come alone or packed.
  void append_to(std::vector<int64_t>& numbers) {
    if (!packed()) return numbers.push_back(integer());
    for (const int64_t number : take(pbf_wire_type::length_delimited).get_packed_int64())
      numbers.push_back(number);
  }
  template <typename Real>
  void append_to(std::vector<Real>& numbers) {
    if (!packed()) {
      return numbers.push_back(sizeof(Real) == 4 ? real()
                                                 : take(pbf_wire_type::fixed64).get_double());
    }
    const std::string_view all = bytes();
    if (all.size() % sizeof(Real) != 0) throw damaged("a list ends inside a number");
    const size_t earlier = numbers.size();
    numbers.resize(earlier + all.size() / sizeof(Real));
    std::copy(all.begin(), all.end(), reinterpret_cast<char*>(numbers.data() + earlier));
  }

 private:
  protozero::pbf_reader& take(pbf_wire_type type) {
    if (reader_.wire_type() != type) throw damaged("a field has the wrong type");
    pending_ = false;
    return reader_;
  }

  protozero::pbf_reader reader_;
  bool pending_ = false;
};

void check_room(size_t entries, std::string_view what) {
  if (entries >= kMaxEntries) throw invalid("it has over ", kMaxEntries, " ", what);
}

template <typename T>
void add(std::vector<T>& list, T entry, std::string_view what) {
  check_room(list.size(), what);
  list.push_back(std::move(entry));
}

void add_entry(std::map<std::string, std::string>& entries, Message message) {
  std::string key;
  std::string value;
  while (message.next()) {
    if (message.field() == field::entry::kKey) key = message.text();
    if (message.field() == field::entry::kValue) value = message.text();
  }
  check_room(entries.size(), "notes");
  entries[key] = value;
}

Message child(Message message, uint32_t number) {
  while (message.next()) {
    if (message.field() == number) return message.message();
  }
  return Message({});
}

std::vector<Extent> read_extents(Message shape) {
  std::vector<Extent> extents;
  while (shape.next()) {
    if (shape.field() != field::shape::kExtent) continue;
    Extent extent = std::string();
    for (Message message = shape.message(); message.next();) {
      if (message.field() == field::extent::kNumber) extent = message.integer();
      if (message.field() == field::extent::kSymbol) extent = message.text();
    }
    add(extents, std::move(extent), "axes");
  }
  return extents;
}

FilePort read_port(Message message) {
  FilePort port{{}, StoredType::kUnknown};
  while (message.next()) {
    if (message.field() == field::port::kName) port.name = message.text();
    if (message.field() != field::port::kType) continue;
    for (Message type = child(message.message(), field::type::kTensor); type.next();) {
      if (type.field() == field::tensor_type::kElement) port.type = type_numbered(type.integer());
      if (type.field() == field::tensor_type::kShape) port.extents = read_extents(type.message());
    }
  }
  return port;
}

/// PyTorch notes "['', 'layer1', 'layer1.0', 'layer1.0.conv1', 'conv2d']": modules, then the call.
std::string innermost_module(std::string_view scopes) {
  const std::vector<std::string> pieces = split(scopes, '\'');
  return pieces.size() >= 5 ? pieces[pieces.size() - 4] : std::string();
}

/// The ways in which a TensorProto can hold its numbers.
struct TensorData {
  std::optional<std::string_view> raw;
  std::optional<std::string_view> varints;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<int64_t> integers;  // also the bits of 16-bit floats, and pairs of 4-bit numbers
  std::map<std::string, std::string> external;
  bool is_external = false;
};

void check_size(const TensorSource& tensor, int64_t found) {
  if (found != tensor.byte_count()) {
    throw damaged(cat("the tensor ", tensor.name, " has ", found, " bytes, but its shape ",
                      tensor.shape, " takes ", tensor.byte_count()));
  }
}

using Stream = TensorSource::Producer;

int64_t element_bytes(const TensorSource& tensor) { return ceil_div(bits_of(tensor.type), 8); }

bool lists_reals(uint32_t number) {
  return number == field::tensor::kFloats || number == field::tensor::kDoubles;
}

bool lists_integers(uint32_t number) {
  return number == field::tensor::kInt32s || number == field::tensor::kInt64s ||
         number == field::tensor::kUint64s;
}

/// Whether a tensor lists its numbers in one stretch of the file, as writers do, where they can
/// stay.
bool has_one_list(Message tensor) {
  int lists = 0;
  while (tensor.next()) {
    if (!lists_reals(tensor.field()) && !lists_integers(tensor.field())) continue;
    if (!tensor.packed() || ++lists > 1) return false;
  }
  return lists == 1;
}

Stream scattered_numbers(const TensorSource& tensor, const TensorData& data) {
  const auto bytes = std::make_shared<std::string>();
  const auto append = [&](const void* from, size_t count) {
    if (count > 0) bytes->append(static_cast<const char*>(from), count);
  };
  append(data.floats.data(), data.floats.size() * sizeof(float));
  append(data.doubles.data(), data.doubles.size() * sizeof(double));
  for (const int64_t& number : data.integers) append(&number, element_bytes(tensor));
  check_size(tensor, std::ssize(*bytes));
  return [bytes](const ByteSink& sink) { sink(bytes->data(), std::ssize(*bytes)); };
}

/// The tensor's bytes from a stretch of varints, of which there are never more than it takes.
Stream decoded_varints(const TensorSource& tensor, const InputFile& file, int64_t offset,
                       int64_t length) {
  return [file, offset, length, width = element_bytes(tensor),
          total = tensor.byte_count()](const ByteSink& sink) {
    std::vector<std::byte> piece;
    int64_t done = 0;
    uint64_t number = 0;
    int shift = 0;
    stream_stretch(file, offset, length, [&](const void* bytes, int64_t count) {
      for (const std::byte byte : std::span(static_cast<const std::byte*>(bytes), count)) {
        if (shift >= 64) throw damaged("a number is too long");
        number |= (std::to_integer<uint64_t>(byte) & 0x7f) << shift;
        shift += 7;
        if (byte >= std::byte{0x80}) continue;
        for (int64_t k = 0; k < width; ++k)
          piece.push_back(static_cast<std::byte>(number >> 8 * k));
        number = shift = 0;
        done += width;
        if (done > total) throw damaged("a tensor lists more numbers than its shape takes");
        if (std::ssize(piece) < kStreamBytes && done < total) continue;
        sink(piece.data(), std::ssize(piece));
        piece.clear();
      }
    });
    if (done < total || shift > 0) throw damaged("a tensor lists too few numbers");
  };
}

class Parser {
 public:
  explicit Parser(const InputFile& file) : main_(file) { file_.sources = {file}; }

  ModelFile parse() {
    if (main_.size() == 0) throw damaged("the file is empty");
    if (main_.size() > kMaxFileBytes)
      throw invalid("an ONNX file holds at most 2 GiB; export it with external data");
    refuse_lfs_pointer(main_);
    contents_ = main_.map(0, main_.size());
    const std::string_view text(reinterpret_cast<const char*>(contents_.get()), main_.size());
    try {
      read_model(Message(text));
    } catch (const protozero::exception&) {
      throw damaged("it does not parse as Protocol Buffers");
    }
    if (file_.outputs.empty()) throw damaged("it has no graph with outputs");
    if (file_.opset <= 0) throw damaged("it names no version of the operator set");
    main_.require_unchanged();
    return std::move(file_);
  }

 private:
  InputFile source(const std::string& path) {
    const auto known = std::ranges::find(file_.sources, path, &InputFile::name);
    if (known != file_.sources.end()) return *known;
    if (file_.sources.size() > kMaxDataFiles)
      throw invalid("its tensors are in over ", kMaxDataFiles, " files; save them into one");
    return file_.sources.emplace_back(path);
  }

  void read_model(Message message) {
    while (message.next()) {
      if (message.field() == field::model::kGraph) read_graph(message.message());
      if (message.field() == field::model::kOpset) read_opset(message.message());
      if (message.field() == field::model::kMetadata) add_entry(file_.metadata, message.message());
    }
  }

  static bool is_standard(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

  void read_opset(Message message) {
    std::string domain;
    int64_t version = 0;
    while (message.next()) {
      if (message.field() == field::opset::kDomain) domain = message.text();
      if (message.field() == field::opset::kVersion) version = message.integer();
    }
    if (is_standard(domain)) file_.opset = version;
    if (domain == "ai.onnx.ml" && file_.opset == 0) file_.opset = kOpsetOfClassicalFiles;
  }

  void read_graph(Message message) {
    while (message.next()) {
      const uint32_t number = message.field();
      if (number == field::graph::kNode) add(file_.nodes, read_node(message.message()), "nodes");
      if (number == field::graph::kInitializer)
        add(file_.initializers, read_tensor(message.message()), "tensors");
      if (number == field::graph::kInput) add(file_.inputs, read_port(message.message()), "inputs");
      if (number == field::graph::kOutput)
        add(file_.outputs, read_port(message.message()), "outputs");
    }
  }

  FileNode read_node(Message message) {
    FileNode node;
    std::string domain;
    std::map<std::string, std::string> notes;
    while (message.next()) {
      const uint32_t number = message.field();
      if (number == field::node::kInput) add(node.inputs, message.text(), "operands in a node");
      if (number == field::node::kOutput) add(node.outputs, message.text(), "results in a node");
      if (number == field::node::kName) node.name = message.text();
      if (number == field::node::kType) node.type = message.text();
      if (number == field::node::kDomain) domain = message.text();
      if (number == field::node::kAttribute) add_attribute(node.attributes, message.message());
      if (number == field::node::kMetadata) add_entry(notes, message.message());
    }
    if (!is_standard(domain)) node.type = cat(domain, ".", node.type);
    node.module = innermost_module(notes["pkg.torch.onnx.name_scopes"]);
    node.kind = kind_of(node);
    return node;
  }

  void add_attribute(Attributes& attributes, Message message) {
    namespace f = field::attribute;
    std::string name;
    int64_t type = 0;
    Attribute value;
    std::vector<int64_t> integers;
    std::vector<float> reals;
    std::vector<std::string> texts;
    while (message.next()) {
      const uint32_t number = message.field();
      if (number == f::kName) name = message.text();
      if (number == f::kType) type = message.integer();
      if (number == f::kFloat) value = message.real();
      if (number == f::kInt) value = message.integer();
      if (number == f::kString) value = message.text();
      if (number == f::kTensor) value = read_tensor(message.message());
      if (number == f::kFloats) message.append_to(reals);
      if (number == f::kInts) message.append_to(integers);
      if (number == f::kStrings) add(texts, message.text(), "strings in an attribute");
    }
    // Some writers leave out a field that holds its default.
    if (value.index() == 0 && type == f::type_of(f::kFloat)) value = 0.0F;
    if (value.index() == 0 && type == f::type_of(f::kInt)) value = int64_t{0};
    if (type == f::type_of(f::kFloats)) value = std::move(reals);
    if (type == f::type_of(f::kInts)) value = std::move(integers);
    if (type == f::type_of(f::kStrings)) value = std::move(texts);
    check_room(attributes.size(), "attributes in a node");
    attributes[name] = std::move(value);
  }

  TensorSource read_tensor(Message message) {
    namespace f = field::tensor;
    TensorSource tensor{{}, StoredType::kUnknown, {}, {}};
    std::vector<int64_t> extents;
    TensorData data;
    const bool stays = has_one_list(message);
    while (message.next()) {
      const uint32_t number = message.field();
      if (number == f::kDims) message.append_to(extents);
      if (number == f::kElement) tensor.type = type_numbered(message.integer());
      if (number == f::kName) tensor.name = message.text();
      if (number == f::kRaw) data.raw = message.bytes();
      if (stays && lists_reals(number) && !data.raw) data.raw = message.bytes();
      if (stays && lists_integers(number)) data.varints = message.bytes();
      if (!stays && number == f::kFloats) message.append_to(data.floats);
      if (!stays && number == f::kDoubles) message.append_to(data.doubles);
      if (!stays && lists_integers(number)) message.append_to(data.integers);
      if (number == f::kExternal) add_entry(data.external, message.message());
      if (number == f::kLocation) data.is_external = message.integer() == 1;
    }
    tensor.shape = Shape(extents);
    tensor.shape.count();
    // A type that we cannot read is an error only if something uses the tensor.
    if (number_format(tensor.type) || is_half_byte(tensor.type)) locate(tensor, data);
    if (tensor.byte_count() >= TensorSource::kSmallestMapping) drop_pages();
    return tensor;
  }

  /// Reading a tensor's description brings the pages around it in, which would add up.
  void drop_pages() const {
    const size_t lead = reinterpret_cast<uintptr_t>(contents_.get()) % sysconf(_SC_PAGESIZE);
    madvise(contents_.get() - lead, lead + main_.size(), MADV_DONTNEED);
  }

  int64_t offset_of(std::string_view bytes) const {
    return bytes.data() - reinterpret_cast<const char*>(contents_.get());
  }

  void locate(TensorSource& tensor, TensorData& data) {
    if (data.is_external) return locate_external(tensor, data.external);
    if (data.raw) {
      check_size(tensor, std::ssize(*data.raw));
      tensor.bytes = TensorSource::Place{main_, offset_of(*data.raw)};
    } else if (data.varints) {
      tensor.bytes =
          decoded_varints(tensor, main_, offset_of(*data.varints), std::ssize(*data.varints));
      // Damage shows now, before room is made for the shape that the file claims.
      tensor.stream([](const void* /*bytes*/, int64_t /*count*/) {});
    } else {
      tensor.bytes = scattered_numbers(tensor, data);
    }
  }

  void locate_external(TensorSource& tensor, std::map<std::string, std::string>& keys) {
    const InputFile file = source(data_path(keys["location"]));
    const int64_t offset = keys.contains("offset") ? parse_integer(keys["offset"]) : 0;
    if (keys.contains("length")) check_size(tensor, parse_integer(keys["length"]));
    if (offset < 0 || tensor.byte_count() > file.size() - offset) {
      throw invalid(keys["location"], " has ", file.size(), " bytes, but the tensor ", tensor.name,
                    " takes ", tensor.byte_count(), " from offset ", offset,
                    "; it is cut short or belongs to another model");
    }
    tensor.bytes = TensorSource::Place{file, offset};
  }

  /// A model must not be able to pass off the user's other files as its weights. Links may lead
  /// where the model's own does, as in Hugging Face's cache.
  std::string data_path(const std::string& location) const {
    const fs::path folder = fs::path(main_.name()).parent_path();
    std::error_code error;
    const auto is_inside = [&](const fs::path& path, const fs::path& root) {
      return std::mismatch(root.begin(), root.end(), path.begin(), path.end()).first == root.end();
    };
    const fs::path relative = fs::path(location).lexically_normal();
    if (!relative.empty() && relative.is_relative() && *relative.begin() != "..") {
      if (is_attached(folder / relative)) return folder / relative;
      const fs::path real = fs::canonical(folder / relative, error);
      if (error) {
        throw Error(Code::kIo, "cannot open its weights, ", (folder / relative).string(), ": ",
                    error.message(), "; keep that file beside the model");
      }
      for (const fs::path& root :
           {fs::canonical(folder / ".", error), fs::canonical(main_.name(), error).parent_path()}) {
        if (!root.empty() && is_inside(real, root)) return real.string();
      }
    }
    throw invalid("its weights are said to be in \"", location,
                  "\", which is not inside the model's folder");
  }

  InputFile main_;
  std::shared_ptr<std::byte> contents_;
  ModelFile file_;
};

}  // namespace

ModelFile parse_file(const InputFile& file) { return Parser(file).parse(); }

}  // namespace nntrainer::onnx
