#include "import/onnx/export/translation.h"

#include <algorithm>
#include <cmath>

#include "import/graph/offset_codes.h"
#include "import/graph/pieces.h"
#include "ops/shape.h"

namespace nntrainer::onnx {
namespace {

using kernels::Quantization;

constexpr int64_t kOpset = 18;
constexpr int64_t kOpsetWithBlocks = 21;
/// A smaller matrix saves nothing worth its loss of precision.
constexpr int64_t kSmallestQuantized = 1024;

/// Elements for each scale: the scales then add a quarter to 4-bit codes, and 3% to 8-bit ones.
int64_t block_length(int bits) { return bits == 4 ? 32 : 128; }

Axes or_in_order(const Axes& layout, int rank) {
  Axes axes = layout;
  while (axes.rank() < rank) axes.push_back(axes.rank());
  return axes;
}

/// The name of the state that a fixed value is mostly made of.
std::string stored_name(Value fixed) {
  while (!fixed.node().inputs.empty()) fixed = fixed.node().inputs[0];
  const auto* leaf = fixed.made_by<Leaf>();
  return leaf != nullptr && leaf->home() == Home::kState ? leaf->id() : "constant";
}

std::vector<Extent> extents_of(const Dims& dims) {
  std::vector<Extent> extents;
  extents.reserve(dims.size());
  for (const Dim& dim : dims)
    extents.push_back(dim.is_constant() ? Extent(dim.value()) : Extent(to_string(dim)));
  return extents;
}

/// The layer's name, unless `Scope::model_input` gave it one of its own.
std::string input_name(const Port& port) {
  constexpr std::string_view kBefore = "the input ";
  const std::string after = cat(" of [", port.layer, "]");
  const std::string& id = port.value.made_by<Leaf>()->id();
  if (!id.starts_with(kBefore) || !id.ends_with(after)) return port.layer;
  return id.substr(kBefore.size(), id.size() - kBefore.size() - after.size());
}

size_t last_outside_brackets(std::string_view formula, std::string_view operators) {
  int depth = 0;
  for (size_t k = formula.size(); k-- > 0;) {
    depth += int{formula[k] == ')'} - int{formula[k] == '('};
    if (depth == 0 && operators.find(formula[k]) != std::string_view::npos) return k;
  }
  return std::string_view::npos;
}

/// The first rows, which share no scale and no byte of codes with later ones.
Quantization first_band(Quantization format) {
  format.rows = std::min(format.rows, round_up(format.block_rows, 2));
  return format;
}

bool are_codes(const Tensor& numbers, int bits) {
  const auto limit = static_cast<float>(1 << (bits - 1));
  return std::all_of(numbers.data(), numbers.data() + numbers.count(),
                     [&](float x) { return x == std::floor(x) && x >= -limit && x < limit; });
}

/// One for each block, of the codes' type.
TensorSource zero_points(const Tensor& zeros, const Quantization& format) {
  const Shape shape = format.scale_shape();
  const auto produce = [zeros, shape, bits = format.bits](const ByteSink& sink) {
    std::vector<uint8_t> bytes(ceil_div(shape.count() * bits, 8));
    for (int64_t i = 0; i < shape.count(); ++i) {
      const auto zero = static_cast<int>(zeros.data()[zeros.count() == 1 ? 0 : i]);
      bytes[i * bits / 8] |= (zero & ((1 << bits) - 1)) << (i * bits % 8);
    }
    sink(bytes.data(), std::ssize(bytes));
  };
  return {"zero_points", format.bits == 4 ? StoredType::kI4 : StoredType::kI8, shape, produce};
}

void stream_quantized(const Tensor& matrix, const Quantization& format, bool wants_codes,
                      const ByteSink& sink) {
  Quantization band = first_band(format);
  std::vector<uint8_t> codes(band.code_bytes());
  std::vector<float> scales(band.scale_shape().count());
  for (int64_t row = 0; row < format.rows; row += band.rows) {
    band.rows = std::min(band.rows, format.rows - row);
    kernels::quantize(band, matrix.data() + row * format.columns, codes.data(), scales.data());
    if (wants_codes) {
      sink(codes.data(), band.code_bytes());
    } else {
      sink(scales.data(), band.scale_shape().count() * size_of(DType::kF32));
    }
  }
}

}  // namespace

Translation::Translation(const Network& network, StateLookup states, int bits)
    : network_(network), states_(std::move(states)), bits_(bits) {
  file_.opset = kOpset;
}

ModelFile Translation::finish(const Values& outputs) {
  for (const Port& port : network_.inputs) {
    const Value x = port.value;
    const std::string name = unique(input_name(port));
    file_.inputs.push_back({name, stored_type(x.dtype()), extents_of(x.dims())});
    translated_[key(x)] = {name};
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (!x.dim(axis).is_constant()) symbols_.try_emplace(to_string(x.dim(axis)), name, axis);
    }
  }
  for (size_t k = 0; k < outputs.size(); ++k) {
    file_.outputs.push_back({unique(network_.outputs[k].layer), stored_type(outputs[k].dtype()),
                             extents_of(outputs[k].dims())});
  }
  // In order, so that `translated` never recurses far.
  for (const Node* node : reachable_nodes(outputs)) {
    origin_ = node->origin.layer;
    try {
      if (!is_fixed(node->output())) translated(node->output());
    } catch (const Error& error) {
      throw error.at(cat("[", origin_, "]"));
    }
  }
  for (size_t k = 0; k < outputs.size(); ++k) {
    add("Identity", {name_of(outputs[k])});
    file_.nodes.back().outputs = {file_.outputs[k].name};
  }
  if (bits_ != 0 && !quantized_any_) {
    throw invalid("there is no frozen matrix of ", kSmallestQuantized,
                  " or more floats to quantise; set trainable = false on the layers to shrink");
  }
  drop_unused_nodes();
  return std::move(file_);
}

// A broadcast would only make the file larger.
bool Translation::is_fixed(Value x) {
  return !is_broadcast(x) && can_evaluate(x, kMaxElements, true);
}

const Translated& Translation::translated(Value x) {
  if (const auto known = translated_.find(key(x)); known != translated_.end()) return known->second;
  Translated result = is_fixed(x) ? Translated{store(x)} : translate_op(*this, x);
  return translated_[key(x)] = std::move(result);
}

std::string Translation::name_of(Value x, const Axes& layout) {
  const Axes wanted = or_in_order(layout, x.rank());
  if (is_fixed(x)) return translated(transpose(x, wanted)).name;
  const Translated& have = translated(x);
  const Axes order = permuted(inverse_permutation(or_in_order(have.layout, x.rank())), wanted);
  if (std::is_sorted(order.begin(), order.end())) return have.name;
  return once(cat("transpose ", order, " ", have.name), [&] {
    return add("Transpose", {have.name},
               {{"perm", std::vector<int64_t>(order.begin(), order.end())}});
  });
}

std::string Translation::matrix(Value x, int block_axis) {
  const auto is_frozen = [&](const Parameter& p) { return p.value == x && !p.trainable; };
  if (bits_ == 0 || x.rank() != 2 || x.dtype() != DType::kF32 ||
      std::none_of(network_.parameters.begin(), network_.parameters.end(), is_frozen) ||
      product(x.dims()).value() < kSmallestQuantized) {
    return name_of(x);
  }
  return once(cat("quantized ", x.node().id), [&] { return store_quantized(x, block_axis); });
}

std::string Translation::add(std::string type, std::vector<std::string> inputs,
                             Attributes attributes) {
  // An imported node's origin is its layer, a space and its old name, by which users select it.
  const std::string name = unique(cat(origin_.substr(origin_.find(' ') + 1), "/", type));
  file_.nodes.push_back({std::move(type), std::move(inputs), {name}, std::move(attributes), name});
  return name;
}

std::string Translation::integers(const Dims& numbers) {
  return once(cat("integers ", numbers.size(), " ", numbers), [&] {
    if (std::all_of(numbers.begin(), numbers.end(),
                    [](const Dim& dim) { return dim.is_constant(); })) {
      const Tensor tensor = Tensor::uninitialized({std::ssize(numbers)}, DType::kI64);
      for (size_t k = 0; k < numbers.size(); ++k) tensor.data<int64_t>()[k] = numbers[k].value();
      return store(TensorSource::of("integers", tensor));
    }
    if (numbers.size() == 1) return extent(to_string(numbers[0]));
    std::vector<std::string> parts;
    parts.reserve(numbers.size());
    for (const Dim& dim : numbers) parts.push_back(integers({dim}));
    return add("Concat", parts, {{"axis", int64_t{0}}});
  });
}

std::string Translation::extent(std::string_view formula) {
  const size_t sign = last_outside_brackets(formula, "+-");
  const size_t split = sign != std::string_view::npos ? sign : last_outside_brackets(formula, "*/");
  return once(cat("extent ", formula), [&] {
    if (split != std::string_view::npos) {
      const std::map<char, std::string> types = {
          {'+', "Add"}, {'-', "Sub"}, {'*', "Mul"}, {'/', "Div"}};
      return add(types.at(formula[split]),
                 {extent(formula.substr(0, split)), extent(formula.substr(split + 1))});
    }
    if (constexpr std::string_view kLeast = "min("; formula.starts_with(kLeast)) {
      const std::string_view both =
          formula.substr(kLeast.size(), formula.size() - kLeast.size() - 1);
      const size_t comma = last_outside_brackets(both, ",");
      return add("Min", {extent(both.substr(0, comma)), extent(both.substr(comma + 1))});
    }
    if (formula.starts_with('(')) return extent(formula.substr(1, formula.size() - 2));
    const auto symbol = symbols_.find(std::string(formula));
    // Nothing stands before a leading minus.
    if (symbol == symbols_.end()) return integers({formula.empty() ? 0 : parse_integer(formula)});
    const auto& [input, axis] = symbol->second;
    return add("Shape", {input}, {{"start", axis}, {"end", axis + 1}});
  });
}

std::string Translation::once(const std::string& description,
                              const std::function<std::string()>& make) {
  if (!made_.contains(description)) made_[description] = make();
  return made_[description];
}

std::string Translation::unique(const std::string& wanted) {
  return names_.insert(wanted).second ? wanted : unique(cat(wanted, "_", names_.size()));
}

std::string Translation::store(TensorSource tensor) {
  tensor.name = unique(tensor.name);
  return file_.initializers.emplace_back(std::move(tensor)).name;
}

TensorSource::Producer Translation::stream_of(Value fixed) {
  working_bytes_ = std::max(working_bytes_, undivided_bytes(fixed));
  return [states = states_, fixed](const ByteSink& sink) {
    evaluate_in_pieces(fixed, states, kStreamBytes, [&](const Tensor& piece) {
      sink(piece.raw(), static_cast<int64_t>(piece.bytes()));
    });
  };
}

std::string Translation::store(Value fixed) {
  const Shape shape = bind_dims(fixed.dims(), {});
  const std::optional<Quantization> format = code_format(fixed);
  const Tensor* zeros =
      format && fixed.node().inputs.size() > 2 ? constant_of(fixed.node().inputs[2]) : nullptr;
  if (!format || (zeros != nullptr && !are_codes(*zeros, format->bits)))
    return store({stored_name(fixed), stored_type(fixed.dtype()), shape, stream_of(fixed)});
  Value scales = fixed.node().inputs[1];
  // DequantizeLinear has blocks along one axis only.
  Quantization blocks = *format;
  if (blocks.block_rows > 1 && blocks.block_columns > 1) {
    blocks.block_columns = 1;
    scales = broadcast_to(scales, to_dims(blocks.scale_shape()));
  }
  return dequantized({stored_name(fixed), {}, shape, stream_of(fixed.node().inputs[0])},
                     store(scales), blocks,
                     zeros != nullptr ? store(zero_points(*zeros, blocks)) : "");
}

std::string Translation::store_quantized(Value fixed, int block_axis) {
  const Shape shape = bind_dims(fixed.dims(), {});
  Shape block = {1, 1};
  block[block_axis] = block_length(bits_);
  const Quantization format{bits_, shape[0], shape[1], block[0], block[1]};
  const Quantization band = first_band(format);
  working_bytes_ = std::max(working_bytes_,
                            band.code_bytes() + band.scale_shape().count() * size_of(DType::kF32));
  const auto stream = [&](bool wants_codes) {
    return [states = states_, fixed, format, wants_codes](const ByteSink& sink) {
      stream_quantized(states(*fixed.made_by<Leaf>()), format, wants_codes, sink);
    };
  };
  const std::string name = stored_name(fixed);
  return dequantized(
      {name, {}, shape, stream(true)},
      store({cat(name, ".scales"), StoredType::kF32, format.scale_shape(), stream(false)}), format);
}

std::string Translation::dequantized(TensorSource codes, const std::string& scales,
                                     const Quantization& format, const std::string& zeros) {
  require_opset(kOpsetWithBlocks);
  quantized_any_ = true;
  codes.type = format.bits == 4 ? StoredType::kI4 : StoredType::kI8;
  std::vector<std::string> inputs = {store(std::move(codes)), scales};
  if (!zeros.empty()) inputs.push_back(zeros);
  return add("DequantizeLinear", inputs,
             {{"axis", int64_t{format.block_rows > 1 ? 0 : 1}},
              {"block_size", std::max(format.block_rows, format.block_columns)}});
}

void Translation::drop_unused_nodes() {
  std::set<std::string> needed;
  for (const FilePort& port : file_.outputs) needed.insert(port.name);
  for (auto node = file_.nodes.rbegin(); node != file_.nodes.rend(); ++node) {
    if (needed.contains(node->outputs[0])) needed.insert(node->inputs.begin(), node->inputs.end());
  }
  std::erase_if(file_.nodes,
                [&](const FileNode& node) { return !needed.contains(node.outputs[0]); });
  std::erase_if(file_.initializers,
                [&](const TensorSource& tensor) { return !needed.contains(tensor.name); });
}

}  // namespace nntrainer::onnx
