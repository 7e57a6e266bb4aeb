#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/system/file.h"
#include "tensor/tensor.h"

namespace nntrainer::onnx {

// What an ONNX file says, before any of it is given a meaning. The reader and the writer share it.

/// The numbers of TensorProto.DataType. A file may hold others.
enum class Element : int32_t {
  kFloat = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kBool = 9,
  kFloat16 = 10,
  kDouble = 11,
  kUint32 = 12,
  kUint64 = 13,
  kBFloat16 = 16,
  kInt4 = 22,
};

/// 0 for a type that is not listed above.
int bits_of(Element element);
/// The type that holds such numbers here: float32 for every float. Throws if there is none.
DType computed_type(Element element);
Element element_of(DType dtype);

using Sink = std::function<void(std::span<const std::byte>)>;

/// What is read, converted or computed at a time, so that no tensor is in memory twice.
inline constexpr int64_t kPieceBytes = 128 << 10;

/// A tensor whose bytes are only read, or made, when they are asked for.
struct StoredTensor {
  std::string name;
  Element element;
  Shape shape;
  /// Hands over all the bytes in order, in pieces of whole elements.
  std::function<void(const Sink&)> stream;
  /// If set, each call gives the bytes as a new private mapping of the file.
  std::function<Tensor()> map{};
  std::shared_ptr<std::weak_ptr<Tensor>> in_use = std::make_shared<std::weak_ptr<Tensor>>();

  static StoredTensor of(std::string name, const Tensor& tensor);
  int64_t byte_count() const { return ceil_div(shape.count() * bits_of(element), 8); }

  // Each call of these gives new storage. The tensor must have at least one element.
  Tensor read_bytes() const;
  /// As `computed_type(element)`, and mapped if it can be.
  Tensor load() const;
  /// The same, but never mapped. Floats may have their axes in the order `layout`.
  Tensor copy(const Axes& layout = {}) const;

  /// Like `load`, but all who hold the result share it, so it must not be changed.
  Tensor load_constant() const;
  /// Of a tensor of floats.
  bool is_finite() const;
};

/// Empty for the kinds that no supported operator takes, such as graphs.
using Attribute = std::variant<std::monostate, int64_t, float, std::string, std::vector<int64_t>,
                               std::vector<float>, std::vector<std::string>, StoredTensor>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct FileNode {
  std::string type;                 // with its domain in front, unless that is ONNX's own
  std::vector<std::string> inputs;  // empty names stand for absent operands
  std::vector<std::string> outputs;
  Attributes attributes{};
  std::string name{};
  std::string module{};  // the PyTorch module that it came from, if the exporter noted that
};

/// A number, or the name of a symbol, which is empty if the file gives neither.
using Extent = std::variant<int64_t, std::string>;

struct FilePort {
  std::string name;
  Element element = Element::kFloat;
  std::optional<std::vector<Extent>> extents{};
};

struct File {
  int64_t opset = 0;
  std::vector<FileNode> nodes;  // each after those that it reads
  std::vector<StoredTensor> initializers;
  std::vector<FilePort> inputs;
  std::vector<FilePort> outputs;
  std::map<std::string, std::string> metadata;
  std::vector<InputFile> sources{};  // what the reader takes tensors from
};

inline constexpr int64_t kMaxFileBytes = (int64_t{1} << 31) - 1;  // Protocol Buffers' own limit
inline constexpr size_t kMaxEntries = 100'000;                    // in any list of messages

/// While a result is alive and its files are unchanged, asking again gives the same one.
std::shared_ptr<const File> read_file(const std::string& path);

/// Hands the file to `sink` piece by piece.
void write_file(const File& file, const Sink& sink);

}  // namespace nntrainer::onnx
