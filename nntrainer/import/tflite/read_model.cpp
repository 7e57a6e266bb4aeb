#include "import/tflite/read_model.h"

#include <algorithm>

#include "base/text.h"
#include "import/tflite/operation.h"

namespace nntrainer::tflite {
namespace {

// Ids of the fields in TFLite's schema.
enum ModelField : uint8_t { kVersion, kOperatorCodes, kSubgraphs };
enum SubgraphField : uint8_t { kInputs = 1, kOutputs, kOperators };
enum OperatorField : uint8_t { kCode, kOperands, kResults, kOptionsType, kOptions };
enum CodeField : uint8_t { kShortCode, kCustomName, kLongCode = 3 };

constexpr int32_t kSchemaVersion = 3;
constexpr int64_t kLargestFlatBuffer = INT32_MAX - 1;
constexpr int64_t kOpset = 21;

/// In the order of their codes. Later ones are StableHLO's.
constexpr std::string_view kBuiltinNames =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE "
    "EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D "
    "LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 "
    "RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS "
    "SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER "
    "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE "
    "UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT "
    "LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG "
    "PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE "
    "EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD "
    "REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV "
    "REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU "
    "SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE "
    "RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE "
    "NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM "
    "BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D "
    "IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL "
    "CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS "
    "RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE "
    "RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 "
    "UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT ";

const std::map<std::string_view, Builtin>& builtins() {
  static const auto table = [] {
    std::map<std::string_view, Builtin> all;
    for (const auto family : {elementwise_builtins, network_builtins, shape_builtins}) {
      for (const Builtin& entry : family()) all.emplace(entry.name, entry);
    }
    return all;
  }();
  return table;
}

std::string operator_name(const Table& code) {
  static const std::vector<std::string> names = split(kBuiltinNames, ' ');
  const int32_t number =
      std::max<int32_t>(code.number<uint8_t>(kShortCode), code.number<int32_t>(kLongCode));
  if (number >= std::ssize(names) || names[number].empty()) return cat("builtin operator ", number);
  if (names[number] != "CUSTOM") return names[number];
  const std::string name = code.text(kCustomName).substr(0, 100);
  return cat("custom operator ", is_utf8(name) ? name : "?");
}

class Reader {
 public:
  Reader(const InputFile& input, const Table& model, const Table& graph)
      : graph_(graph), tensors_(read_tensors(input, model, graph)) {
    file_.opset = kOpset;
    file_.sources = {input};
    file_.is_channels_last = file_.is_exact = true;
    for (const Table& code : model.tables(kOperatorCodes)) types_.push_back(operator_name(code));
    for (const TensorEntry& tensor : tensors_) meanings_.push_back(&tensor);
  }

  ModelFile read() {
    for (const TensorEntry* tensor : listed(graph_, kInputs))
      add_input(tensors_[tensor - tensors_.data()]);
    if (graph_.vector(kOperators, 4).count > int64_t{onnx::kMaxEntries})
      throw invalid("it has over ", onnx::kMaxEntries, " operators");
    for (const Table& operation : graph_.tables(kOperators)) add_operator(operation);
    for (const TensorEntry* tensor : listed(graph_, kOutputs))
      file_.outputs.push_back({tensor->name, tensor->type});
    if (file_.outputs.empty()) throw damaged("it has no outputs");

    onnx::add_each_once(file_, std::move(views_));
    for (const TensorEntry& tensor : tensors_) {
      if (tensor.stored) file_.initializers.push_back(*tensor.stored);
      if (tensor.full_name.find(';') != std::string::npos)
        file_.aliases[tensor.full_name] = tensor.name;
    }
    onnx::keep_probabilities(file_);
    sort_nodes(file_);
    return std::move(file_);
  }

 private:
  /// Null for an absent operand, where `may_be_absent`.
  std::vector<const TensorEntry*> listed(const Table& table, int field,
                                         bool may_be_absent = false) const {
    std::vector<const TensorEntry*> all;
    for (const int64_t index : table.integers<int32_t>(field)) {
      if (index < (may_be_absent ? -1 : 0) || index >= std::ssize(tensors_))
        throw damaged(cat("it has no tensor ", index));
      all.push_back(index < 0 ? nullptr : meanings_[index]);
    }
    return all;
  }

  /// The batch is the one that the runtime starts with, as files that let it vary may still depend
  /// on it.
  void add_input(TensorEntry& tensor) {
    FilePort port{tensor.name, tensor.type, std::vector<Extent>()};
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis)
      port.extents->push_back(axis > 0 && tensor.signature[axis] < 0 ? Extent("")
                                                                     : Extent(tensor.shape[axis]));
    if (holds_codes(tensor)) {
      tensor.name += ".rounded";
      port.type = StoredType::kF32;
      const FileNode node{"QUANTIZE", {port.name}, {tensor.name}, {}, tensor.name};
      onnx::Speller speller(node);
      speller.run([&] { speller.give(rounded(speller, port.name, tensor)); }, file_.nodes, views_);
    }
    file_.inputs.push_back(std::move(port));
  }

  /// A weight that is only widened or filled with zeros is that weight, so that it can train.
  bool passes_on_weight(const std::string& type, const TensorEntry* from, const TensorEntry* to) {
    if (from == nullptr || !from->stored || !from->obstacle.empty() || to->stored) return false;
    if (type != "DENSIFY" && (type != "DEQUANTIZE" || from->type != StoredType::kF16)) return false;
    meanings_[to - tensors_.data()] = from;
    return true;
  }

  void add_operator(const Table& table) {
    const size_t code = static_cast<uint32_t>(table.number<int32_t>(kCode));
    if (code >= types_.size()) throw damaged(cat("it has no operator ", code));
    std::vector<const TensorEntry*> inputs = listed(table, kOperands, true);
    std::vector<const TensorEntry*> outputs = listed(table, kResults);
    // These keep state between calls, which whatever reads it is refused for.
    if (outputs.empty()) return;
    if (inputs.size() == 1 && passes_on_weight(types_[code], inputs[0], outputs[0])) return;

    FileNode node{types_[code], {}, {}, {}, outputs[0]->name};
    for (const TensorEntry* tensor : inputs)
      node.inputs.push_back(tensor != nullptr ? tensor->name : "");
    for (const TensorEntry* tensor : outputs) node.outputs.push_back(tensor->name);
    const auto found = builtins().find(node.type);
    const bool has_options =
        found != builtins().end() && found->second.options == table.number<uint8_t>(kOptionsType);
    Operation operation(node, partners_, std::move(inputs), std::move(outputs),
                        has_options ? table.table(kOptions) : Table());
    const auto spell = [&] {
      if (found == builtins().end()) throw Error(Code::kNotSupported, "");
      found->second.spell(operation);
    };
    operation.run(spell, file_.nodes, views_);
    if (file_.nodes.size() > kMostSteps)
      throw invalid("its operators take over ", kMostSteps, " steps");
  }

  static constexpr size_t kMostSteps = 4 * onnx::kMaxEntries;

  Table graph_;
  std::vector<TensorEntry> tensors_;
  std::vector<const TensorEntry*>
      meanings_;                    // by index: each tensor itself, or the weight that it is
  std::vector<std::string> types_;  // by operator code
  Partners partners_;
  std::vector<TensorSource> views_;  // that operators have stored
  ModelFile file_;
};

}  // namespace

ModelFile read_model(const InputFile& input) {
  constexpr int64_t kHeaderBytes = 8;
  refuse_lfs_pointer(input);
  if (input.size() < kHeaderBytes || input.text(4, 4) != "TFL3")
    throw damaged("it does not start like one");
  const int64_t size = std::min(input.size(), kLargestFlatBuffer);
  const std::shared_ptr<std::byte> mapping = input.map(0, size);
  Contents contents{reinterpret_cast<const uint8_t*>(mapping.get()), size, 4 * size};
  const Table model = Table::root(contents);
  if (model.number<int32_t>(kVersion) != kSchemaVersion)
    throw damaged(cat("its schema has version ", model.number<int32_t>(kVersion), ", not 3"));
  const std::vector<Table> graphs = model.tables(kSubgraphs);
  if (graphs.empty()) throw damaged("it has no graph");
  ModelFile file = Reader(input, model, graphs[0]).read();
  input.require_unchanged();
  return file;
}

std::vector<std::string_view> supported_operators() {
  std::vector<std::string_view> names;
  for (const auto& [name, entry] : builtins()) names.push_back(name);
  return names;
}

}  // namespace nntrainer::tflite
