#include "import/tflite/tensors.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "import/onnx/file/file.h"

namespace nntrainer::tflite {
namespace {

// Ids of the fields in TFLite's schema.
constexpr int kBuffers = 4;  // of the model
constexpr int kTensors = 0;  // of a subgraph
enum TensorField : uint8_t {
  kShape,
  kType,
  kBuffer,
  kName,
  kQuantization,
  kIsVariable,
  kSparsity,
  kSignature,
  kExternalBuffer = 10
};
enum BufferField : uint8_t { kData, kOffset, kSize };
enum QuantizationField : uint8_t { kScales = 2, kZeros, kDetailsType, kScaledAxis = 6 };

constexpr size_t kLongestName = 400;

using enum StoredType;
constexpr std::array kTypesByNumber = {kF32,     kF16, kI32, kU8,  kI64,  kString,  kBool,
                                       kI16,     kC64, kI8,  kF64, kC128, kU64,     kUnknown,
                                       kUnknown, kU32, kU16, kI4,  kBF16, kUnknown, kU4};

/// The converter joins the names of all that it has fused with semicolons, which start a comment in
/// an INI file. The first is the tensor's own; the others may be any layer's.
std::string own_name(const std::string& full_name, size_t index) {
  const std::string name = full_name.substr(0, full_name.find(';'));
  return name.empty() || name.size() > kLongestName || !is_utf8(name) ? cat("tensor_", index)
                                                                      : name;
}

/// A bias often has the name of its layer's result, which users cut at, so results choose first.
void make_names_unique(std::vector<TensorEntry>& tensors) {
  std::set<std::string> taken;
  for (const bool stored : {false, true}) {
    for (size_t index = 0; index < tensors.size(); ++index) {
      TensorEntry& tensor = tensors[index];
      if (tensor.stored.has_value() != stored) continue;
      while (!taken.insert(tensor.name).second) tensor.name = cat(tensor.name, "_", index);
      if (tensor.stored) tensor.stored->name = tensor.name;
    }
  }
}

void read_quantization(TensorEntry& tensor, const Table& quantization) {
  if (quantization.number<uint8_t>(kDetailsType) != 0)
    tensor.obstacle = "quantisation in blocks or of a custom kind";
  const std::optional<NumberFormat> format = number_format(tensor.type);
  if (format && (format->is_float() || tensor.type == kBool)) return;
  tensor.scales = quantization.reals(kScales);
  tensor.zeros = quantization.integers<int64_t>(kZeros);
  tensor.scaled_axis = quantization.number<int32_t>(kScaledAxis);
  // The first converter wrote this for "none", and later ones do for a signed tensor of zeros.
  if (tensor.scales == std::vector<float>{0} && tensor.type != kI8 && tensor.type != kI16)
    tensor.scales.clear();
  if (tensor.zeros.size() <= 1)
    tensor.zeros.resize(tensor.scales.size(), tensor.zeros.empty() ? 0 : tensor.zeros[0]);
  if (tensor.zeros.size() != tensor.scales.size() ||
      !std::ranges::all_of(tensor.scales,
                           [](float scale) { return scale >= 0 && std::isfinite(scale); }))
    throw damaged(cat("the scales of ", tensor.name, " make no sense"));
}

void locate(TensorEntry& tensor, const InputFile& file, const Table& buffer,
            const Table& sparsity) {
  Table::Stretch bytes = buffer.vector(kData, 1);
  // A large model keeps its buffers behind the FlatBuffer.
  if (bytes.count == 0 && buffer.number<int64_t>(kOffset) > 1)
    bytes = {buffer.number<int64_t>(kOffset), buffer.number<int64_t>(kSize)};
  if (bytes.count < 0 || bytes.count > file.size() - bytes.offset)
    throw damaged(cat("the tensor ", tensor.name, " ends past the file"));
  const int bits = bits_of(tensor.type);
  const bool is_empty = !tensor.shape.empty() && std::ranges::count(tensor.shape, 0) > 0;
  if (bytes.count == 0 && !is_empty) return;
  if (bits == 0 || tensor.shape.size() > kMaxRank) {
    tensor.obstacle =
        cat("a tensor of ", to_string(tensor.type), " on ", tensor.shape.size(), " axes");
    return;
  }
  const Shape shape(tensor.shape);
  tensor.stored = {tensor.name, tensor.type, sparsity ? Shape{bytes.count * 8 / bits} : shape,
                   TensorSource::Place{file, bytes.offset}};
  if (tensor.stored->byte_count() > bytes.count) {
    throw damaged(cat("the tensor ", tensor.name, " has ", bytes.count, " bytes, but its shape ",
                      shape, " takes ", tensor.stored->byte_count()));
  }
  if (sparsity) tensor.stored = densified(*tensor.stored, shape, sparsity);
}

}  // namespace

std::vector<TensorEntry> read_tensors(const InputFile& file, const Table& model,
                                      const Table& graph) {
  if (std::max(graph.vector(kTensors, 4).count, model.vector(kBuffers, 4).count / 2) >
      int64_t{onnx::kMaxEntries})
    throw invalid("it has over ", onnx::kMaxEntries, " tensors");
  const std::vector<Table> buffers = model.tables(kBuffers);
  std::vector<TensorEntry> tensors;
  for (const Table& table : graph.tables(kTensors)) {
    const std::string full_name = table.text(kName);
    const size_t type = table.number<uint8_t>(kType);
    TensorEntry tensor{.name = own_name(full_name, tensors.size()),
                       .full_name = full_name,
                       .type = type < kTypesByNumber.size() ? kTypesByNumber[type] : kUnknown,
                       .shape = table.integers<int32_t>(kShape),
                       .signature = table.integers<int32_t>(kSignature),
                       .is_variable = table.number<uint8_t>(kIsVariable) != 0};
    if (tensor.signature.size() != tensor.shape.size()) tensor.signature = tensor.shape;
    read_quantization(tensor, table.table(kQuantization));
    const size_t buffer = static_cast<uint32_t>(table.number<int32_t>(kBuffer));
    if (buffer > 0 && buffer >= buffers.size())
      throw damaged(cat("the tensor ", tensor.name, " has no buffer"));
    locate(tensor, file, buffer < buffers.size() ? buffers[buffer] : Table(),
           table.table(kSparsity));
    if (table.number<int32_t>(kExternalBuffer) != 0) tensor.obstacle = "weights in another file";
    tensors.push_back(std::move(tensor));
  }
  make_names_unique(tensors);
  return tensors;
}

}  // namespace nntrainer::tflite
