#include <protozero/pbf_writer.hpp>

#include "base/error.h"
#include "import/onnx/file/fields.h"
#include "import/onnx/file/file.h"

namespace nntrainer::onnx {
namespace {

using protozero::pbf_writer;

/// The start of a field of `length` bytes. It has the same size for any length, so that offsets are
/// known before lengths are.
std::string field_header(uint32_t number, int64_t length) {
  constexpr int kLengthBytes = 5;
  std::string header(1, static_cast<char>(number << 3 | 2));
  for (int k = 0; k < kLengthBytes; ++k)
    header += static_cast<char>((length >> (7 * k) & 0x7f) | (k + 1 < kLengthBytes ? 0x80 : 0));
  return header;
}

constexpr int64_t kHeaderBytes = 6;

/// A TensorProto without its numbers.
std::string describe(const TensorSource& tensor) {
  std::string bytes;
  pbf_writer writer(bytes);
  for (const int64_t extent : tensor.shape) writer.add_int64(field::tensor::kDims, extent);
  writer.add_int32(field::tensor::kElement, static_cast<int32_t>(number_of(tensor.type)));
  writer.add_string(field::tensor::kName, tensor.name);
  return bytes;
}

struct AttributeWriter {
  pbf_writer& writer;

  // Each returns the field that it wrote.
  uint32_t operator()(std::monostate /*nothing*/) const {
    throw invalid("an attribute has no value");
  }
  uint32_t operator()(int64_t number) const {
    writer.add_int64(field::attribute::kInt, number);
    return field::attribute::kInt;
  }
  uint32_t operator()(float number) const {
    writer.add_float(field::attribute::kFloat, number);
    return field::attribute::kFloat;
  }
  uint32_t operator()(const std::string& text) const {
    writer.add_string(field::attribute::kString, text);
    return field::attribute::kString;
  }
  uint32_t operator()(const std::vector<int64_t>& numbers) const {
    for (const int64_t number : numbers) writer.add_int64(field::attribute::kInts, number);
    return field::attribute::kInts;
  }
  uint32_t operator()(const std::vector<float>& numbers) const {
    for (const float number : numbers) writer.add_float(field::attribute::kFloats, number);
    return field::attribute::kFloats;
  }
  uint32_t operator()(const std::vector<std::string>& texts) const {
    for (const std::string& text : texts) writer.add_string(field::attribute::kStrings, text);
    return field::attribute::kStrings;
  }
  uint32_t operator()(const TensorSource& tensor) const {
    std::string bytes = describe(tensor) + field_header(field::tensor::kRaw, tensor.byte_count());
    bytes.append(reinterpret_cast<const char*>(tensor.load_bytes().raw()), tensor.byte_count());
    writer.add_message(field::attribute::kTensor, bytes);
    return field::attribute::kTensor;
  }
};

void add_node(pbf_writer& graph, const FileNode& node) {
  pbf_writer writer(graph, field::graph::kNode);
  for (const std::string& name : node.inputs) writer.add_string(field::node::kInput, name);
  for (const std::string& name : node.outputs) writer.add_string(field::node::kOutput, name);
  writer.add_string(field::node::kName, node.name);
  writer.add_string(field::node::kType, node.type);
  for (const auto& [name, value] : node.attributes) {
    pbf_writer attribute(writer, field::node::kAttribute);
    attribute.add_string(field::attribute::kName, name);
    const uint32_t written = std::visit(AttributeWriter{attribute}, value);
    attribute.add_int64(field::attribute::kType, field::attribute::type_of(written));
  }
}

std::string shape_bytes(const std::vector<Extent>& extents) {
  std::string bytes;
  pbf_writer shape(bytes);
  for (const Extent& extent : extents) {
    pbf_writer writer(shape, field::shape::kExtent);
    if (const auto* number = std::get_if<int64_t>(&extent)) {
      writer.add_int64(field::extent::kNumber, *number);
    } else {
      writer.add_string(field::extent::kSymbol, std::get<std::string>(extent));
    }
  }
  return bytes;
}

void add_port(pbf_writer& graph, uint32_t number, const FilePort& port) {
  pbf_writer writer(graph, number);
  writer.add_string(field::port::kName, port.name);
  pbf_writer type(writer, field::port::kType);
  pbf_writer tensor(type, field::type::kTensor);
  tensor.add_int32(field::tensor_type::kElement, static_cast<int32_t>(number_of(port.type)));
  if (port.extents) tensor.add_message(field::tensor_type::kShape, shape_bytes(*port.extents));
}

/// The graph without its initializers.
std::string graph_bytes(const ModelFile& file) {
  std::string bytes;
  pbf_writer graph(bytes);
  for (const FileNode& node : file.nodes) add_node(graph, node);
  graph.add_string(field::graph::kName, "model");
  for (const FilePort& port : file.inputs) add_port(graph, field::graph::kInput, port);
  for (const FilePort& port : file.outputs) add_port(graph, field::graph::kOutput, port);
  return bytes;
}

/// The model without its graph.
std::string model_bytes(const ModelFile& file) {
  std::string bytes;
  pbf_writer model(bytes);
  // The oldest format that the operator set allows, since engines refuse newer ones than they know.
  model.add_int64(field::model::kIrVersion, file.opset >= 21 ? 10 : file.opset >= 19 ? 9 : 8);
  model.add_string(field::model::kProducer, "nntrainer");
  pbf_writer(model, field::model::kOpset).add_int64(field::opset::kVersion, file.opset);
  for (const auto& [key, value] : file.metadata) {
    pbf_writer entry(model, field::model::kMetadata);
    entry.add_string(field::entry::kKey, key);
    entry.add_string(field::entry::kValue, value);
  }
  return bytes;
}

/// All of an initializer before its numbers. A comment of spaces aligns those, so that they can be
/// used where a mapping of the file has them.
std::string initializer_start(const TensorSource& tensor, int64_t offset) {
  const std::string description = describe(tensor);
  const int64_t unpadded = offset + std::ssize(description) + 3 * kHeaderBytes;
  const int64_t padding = round_up(unpadded, kAlignment) - unpadded;
  const std::string fields = description + field_header(field::tensor::kComment, padding) +
                             std::string(padding, ' ') +
                             field_header(field::tensor::kRaw, tensor.byte_count());
  return field_header(field::graph::kInitializer, std::ssize(fields) + tensor.byte_count()) +
         fields;
}

}  // namespace

void write_file(const ModelFile& file, const ByteSink& sink) {
  const std::string model = model_bytes(file);
  const std::string graph = graph_bytes(file);
  const int64_t graph_offset = std::ssize(model) + kHeaderBytes;
  int64_t end = graph_offset + std::ssize(graph);
  std::vector<std::string> starts;
  for (const TensorSource& tensor : file.initializers) {
    starts.push_back(initializer_start(tensor, end));
    end += std::ssize(starts.back()) + tensor.byte_count();
  }
  if (end > kMaxFileBytes)
    throw Error(Code::kNotSupported, "the model takes ", end, " bytes; an ONNX file holds 2 GiB");

  const auto write = [&](const std::string& bytes) { sink(bytes.data(), std::ssize(bytes)); };
  write(model + field_header(field::model::kGraph, end - graph_offset) + graph);
  for (size_t k = 0; k < starts.size(); ++k) {
    write(starts[k]);
    int64_t written = 0;
    file.initializers[k].stream([&](const void* bytes, int64_t count) {
      written += count;
      sink(bytes, count);
    });
    ensure(written == file.initializers[k].byte_count(),
           "a stored tensor has the size that it announced");
  }
}

}  // namespace nntrainer::onnx
